// A folder on a WebDAV server (RFC 4918). No redirect is followed, and every URL is built from the chosen one.
import { SaxesParser } from "saxes";
import { createFetch } from "../../http/fetch.ts";
import { LightResponse } from "../../http/response.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { unreachable } from "../download.ts";
import { MAX_FILE_BYTES, type Entry, type Source } from "./source.ts";

const TIMEOUT_MS = 120_000;
const TOO_EARLY = "The server is still processing it.";
const PROPFIND = {
  method: "PROPFIND",
  headers: { depth: "1", "content-type": "application/xml; charset=utf-8" },
  body: `<?xml version="1.0"?><propfind xmlns="DAV:"><prop><resourcetype/><getetag/><getcontentlength/><getlastmodified/></prop></propfind>`,
};

const fetch = createFetch({ maxBytes: MAX_FILE_BYTES });

export interface Account {
  username?: string;
  /** The value of the header. */
  authorization?: string;
}

/** One `response` of a listing: the text of each element of the DAV namespace, and the status of each part. */
interface Resource {
  fields: Map<string, string>;
  statuses: number[];
}

export function webdavSource(base: string, account: Account): Source {
  const urlOf = (path: string): string => `${base}/${path.split("/").map(encodeURIComponent).join("/")}`;
  return {
    id: `${base} ${account.username ?? ""}`,
    urlOf,
    read: (path, signal) => request(new URL(urlOf(path)), account, signal),
    async list(folder, signal) {
      const url = new URL(urlOf(folder && `${folder}/`));
      return { entries: entriesIn((await request(url, account, signal, PROPFIND)).toString(), url) };
    },
  };
}

/** The body of the answer. Throws `source_down`. */
export async function request(
  url: URL,
  { authorization }: Account,
  signal: AbortSignal,
  init?: typeof PROPFIND,
): Promise<Buffer> {
  try {
    const response = await fetch(url, {
      ...init,
      headers: { ...init?.headers, ...(authorization && { authorization }) },
      redirect: "manual",
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    if (response.status === (init ? 207 : 200)) return (await response.bytes()) as Buffer;
    LightResponse.chunks(response).destroy();
    throw new TalariaError("source_down", `${url.host} answered ${response.status}.`, {
      hint: hintFor(response.status),
    });
  } catch (error) {
    throw error instanceof TalariaError ? error : unreachable(url, error);
  }
}

function hintFor(status: number): string | undefined {
  if (status === 401) return "Check the username and the password. An oCIS app token expires.";
  if (status === 425) return TOO_EARLY;
  if (status >= 300 && status < 400) return "Redirects are not followed.";
  if (status === 200 || status === 405) return "Give the URL of a WebDAV folder, or for oCIS set spaces.";
  return undefined;
}

function entriesIn(xml: string, url: URL): Entry[] {
  const own = namesIn(url);
  const entries = new Map<string, Entry>();
  let isListed = false;
  for (const resource of resourcesIn(xml, url)) {
    const href = URL.parse(resource.fields.get("href") ?? "", url.href);
    const names = href ? namesIn(href) : [];
    if (!own.every((name, index) => names[index] === name)) continue;
    const [name, ...deeper] = names.slice(own.length);
    if (name === undefined) {
      // 507 on the folder itself says that the server cut the listing short.
      if (resource.statuses.includes(507)) throw notAListing(url);
      isListed ||= resource.fields.has("collection");
    } else if (deeper.length === 0 && !name.includes("/")) entries.set(name, entryOf(name, resource));
  }
  if (!isListed) throw notAListing(url);
  return [...entries.values()];
}

function entryOf(name: string, { fields, statuses }: Resource): Entry {
  if (statuses.includes(425)) return { kind: "unavailable", name, problem: TOO_EARLY };
  if (!statuses.includes(200)) return { kind: "unavailable", name, problem: `The server answered ${statuses[0]}.` };
  if (fields.has("collection")) return { kind: "folder", name };
  const size = Number(fields.get("getcontentlength")) || 0;
  const modified = Date.parse(fields.get("getlastmodified") ?? "") || undefined;
  const mark = fields.get("getetag") || modified;
  return { kind: "file", name, size, modified, version: mark ? `${size} ${mark}` : undefined };
}

/** Servers differ in which characters they escape, so paths are compared as names. */
function namesIn(url: URL): string[] {
  const { unescape } = process.getBuiltinModule("node:querystring");
  return url.pathname
    .split("/")
    .filter(Boolean)
    .map((name) => unescape(name));
}

function resourcesIn(xml: string, url: URL): Resource[] {
  const resources: Resource[] = [];
  const parser = new SaxesParser({ xmlns: true });
  let text = "";
  parser.on("text", (more) => (text += more));
  parser.on("cdata", (more) => (text += more));
  parser.on("opentag", ({ uri, local }) => {
    text = "";
    if (uri === "DAV:" && local === "response") resources.push({ fields: new Map(), statuses: [] });
  });
  parser.on("closetag", ({ uri, local }) => {
    const resource = uri === "DAV:" ? resources.at(-1) : undefined;
    if (local === "status") resource?.statuses.push(Number(/ (\d{3})/.exec(text)?.[1]));
    else if (!resource?.fields.get(local)) resource?.fields.set(local, text.trim());
  });
  try {
    parser.write(xml).close();
  } catch {
    throw notAListing(url);
  }
  return resources;
}

function notAListing({ host }: URL): TalariaError {
  return new TalariaError("source_down", `${host} did not answer with the whole listing of a folder.`);
}
