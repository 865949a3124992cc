// Works out an integration's definition from what a person typed: a URL, a file or a command.
import { existsSync, statSync } from "node:fs";
import { commandArguments } from "../../config/mcp-servers.ts";
import { createFetch } from "../../http/fetch.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Hub } from "../hub.ts";
import { registerCredentials } from "../../config/credentials.ts";
import { fill, fillFromVault } from "../placeholders.ts";
import { detectKind } from "../sources/api/detect.ts";
import type { Kind } from "../sources/source.ts";
import { valuesOf } from "./hub-file.ts";

const PROBE_MS = 5000;

export interface Target {
  /** A URL, a file, or a command and its arguments. */
  words: [string, ...string[]];
  /** Detected if absent. */
  kind?: Kind;
  /** The other keys of the definition. */
  settings: JsonObject;
}

export async function defineTarget(
  hub: Hub,
  name: string,
  target: Target,
): Promise<{ kind: Kind; definition: JsonObject }> {
  const { words, settings } = target;
  const [first, ...args] = words;
  const isAddress = /^(https?:\/\/|\$\{)/i.test(first);
  if (isAddress && args.length > 0) throw new TalariaError("bad_usage", "Give either a URL or a command, not both.");
  const isDocument = isAddress || (args.length === 0 && looksLikeDocument(first));

  const kind = target.kind ?? (isDocument ? await detect(hub, name, first, settings) : "mcp");
  if (kind !== "mcp") return { kind, definition: { [kind]: first, ...settings } };
  if (isAddress) {
    const auth = settings.auth ?? (!settings.headers && (await asksForOAuth(first)) ? "oauth" : undefined);
    return { kind, definition: { url: first, ...settings, auth } };
  }
  // A whole command line may come as one word.
  const [command, ...rest] = args.length === 0 && !isFile(first) ? commandArguments.parse(first) : words;
  return { kind, definition: { command, ...(rest.length > 0 && { args: rest }), ...settings } };
}

async function detect(hub: Hub, name: string, location: string, settings: JsonObject): Promise<Kind> {
  const written = { ...settings, location };
  const filled = await fillFromVault(name, fill(written, valuesOf(written, hub.runtime.env)), hub.vault).catch(
    (error: unknown) => {
      if (codeOf(error) !== "connection_value_missing") throw error;
      throw new TalariaError(
        "connection_value_missing",
        `${explain(error)}\n${name} was not added: add it again after that.`,
      );
    },
  );
  registerCredentials(hub.runtime.secrets, filled);
  return (await detectKind(String(filled.location), filled)).kind;
}

/** A server that cannot be reached is left to the MCP client, which names the cause. */
async function asksForOAuth(url: string): Promise<boolean> {
  try {
    const response = await createFetch()(url, {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
      signal: AbortSignal.timeout(PROBE_MS),
    });
    await response.text();
    return response.status === 401 && /resource_metadata=/i.test(response.headers.get("www-authenticate") ?? "");
  } catch {
    return false;
  }
}

function looksLikeDocument(word: string): boolean {
  if (/^\S+\.(json|ya?ml|graphqls?|gql|sdl)(\.gz)?$/i.test(word)) return true;
  return isFile(word) && !/\.([cm]?[jt]s|py|sh)$/.test(word) && (statSync(word).mode & 0o111) === 0;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
