// The documents server: from its settings to its parts.
import { hash } from "node:crypto";
import { join, resolve } from "node:path";
import { TalariaError } from "../../runtime/errors.ts";
import { expandTilde, makePrivateFolder } from "../../runtime/files.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { createEmbeddings } from "../../search/embeddings.ts";
import { baseUrl } from "../api.ts";
import type { Server } from "../kit.ts";
import { refreshSetting } from "../times.ts";
import { folderSource } from "./folder.ts";
import { Indexer } from "./indexer.ts";
import { Meanings } from "./meanings.ts";
import { ocisSource } from "./ocis.ts";
import { qdrantVectors } from "./qdrant.ts";
import type { Source } from "./source.ts";
import { Store } from "./store.ts";
import { toolsOf } from "./tools.ts";
import { embeddedVectors } from "./vectors.ts";
import { webdavSource } from "./webdav.ts";

interface Settings {
  source: string;
  spaces?: string;
  username?: string;
  password?: string;
  refresh: string;
  embeddings_url?: string;
  embeddings_model?: string;
  embeddings_key?: string;
  qdrant_url?: string;
  qdrant_key?: string;
  qdrant_collection: string;
}

export function open(settings: Settings, runtime: Runtime): Server {
  const { embeddings_url: base_url, embeddings_model: model, embeddings_key: api_key, qdrant_url } = settings;
  const maxAgeMs = refreshSetting(settings.refresh);
  if (!base_url !== !model) throw badSetting("embeddings_url and embeddings_model go together.");
  if (qdrant_url && !base_url) throw badSetting("qdrant_url needs embeddings_url and embeddings_model.");
  if (base_url) urlOf("embeddings_url", base_url);
  const qdrant = qdrant_url && {
    url: urlOf("qdrant_url", qdrant_url),
    collection: settings.qdrant_collection,
    apiKey: settings.qdrant_key,
  };
  const source = sourceOf(settings, runtime);

  const folder = join(runtime.home, "documents");
  makePrivateFolder(folder);
  const stem = join(folder, hash("sha256", source.id).slice(0, 16));
  const store = new Store(`${stem}.db`);
  const embeddings = createEmbeddings(runtime, { base_url, model, api_key });
  const vectors = qdrant ? qdrantVectors(qdrant, store, stem) : embeddedVectors(store);
  const meanings = embeddings && new Meanings(store, embeddings, `${base_url} ${model}`, vectors);
  const indexer = new Indexer({ runtime, source, store, meanings, lockPath: `${stem}.lock`, maxAgeMs });
  indexer.start();

  return {
    tools: toolsOf(store, indexer, meanings),
    async close() {
      await Promise.all([indexer.close(), embeddings?.close()]);
      store.close();
    },
  };
}

function sourceOf({ source, spaces, username, password }: Settings, { secrets }: Runtime): Source {
  if (!source.includes("://")) {
    if (spaces) throw badSetting("spaces needs the URL of an oCIS server as source.");
    return folderSource(resolve(expandTilde(source)));
  }
  const url = urlOf("source", source);
  if (password && !username) throw badSetting("password needs a username.");
  const basic = username && Buffer.from(`${username}:${password ?? ""}`).toString("base64");
  secrets.add(basic);
  const account = { username, authorization: basic && `Basic ${basic}` };
  const chosen = (spaces ?? "")
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  return chosen.length > 0 ? ocisSource(url, account, chosen) : webdavSource(url, account);
}

function urlOf(setting: string, text: string): string {
  const { username, password } = URL.parse(text) ?? {};
  if (username || password) throw badSetting(`${setting} must not hold a login, which has its own settings.`);
  return baseUrl(setting, text);
}

function badSetting(message: string): TalariaError {
  return new TalariaError("bad_usage", `The setting ${message}`, { hint: "See: talaria server documents --help" });
}
