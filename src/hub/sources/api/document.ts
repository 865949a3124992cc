// Reads a spec or a schema from a file or a URL, as people really save them: JSON or YAML, with a BOM, gzipped.
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { codeOf, explain, TalariaError } from "../../../runtime/errors.ts";
import { expandTilde } from "../../../runtime/files.ts";
import type { ApiClient } from "./client.ts";
import { isWebAddress, publicPart } from "./spec.ts";

export const MAX_DOCUMENT_MIB = 128;
const MAX_BYTES = MAX_DOCUMENT_MIB * 1024 * 1024;
const MAX_REDIRECTS = 5;

export interface Reading {
  client: ApiClient;
  /** Where a relative path starts. */
  folder: string;
  signal?: AbortSignal;
}

export function invalidSpec(location: string, problem: string, hint?: string): TalariaError {
  return new TalariaError("invalid_spec", `${isWebAddress(location) ? publicPart(location) : location} ${problem}`, {
    hint,
  });
}

export async function readDocument(location: string, reading: Reading): Promise<string> {
  try {
    let bytes = isWebAddress(location) ? await download(location, reading) : await load(location, reading.folder);
    if (bytes[0] === 0x1f && bytes[1] === 0x8b) {
      bytes = process.getBuiltinModule("node:zlib").gunzipSync(bytes, { maxOutputLength: MAX_BYTES });
    }
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
  } catch (error) {
    if (error instanceof TalariaError || reading.signal?.aborted) throw error;
    if (codeOf(error) === "ENOENT") throw invalidSpec(location, "does not exist.", "Give a file or an http(s) URL.");
    throw invalidSpec(location, `cannot be read: ${explain(error)}.`);
  }
}

async function load(location: string, folder: string): Promise<Buffer> {
  const path = resolve(folder, expandTilde(location));
  const file = await stat(path);
  if (!file.isFile()) throw invalidSpec(location, "is not a file.");
  if (file.size > MAX_BYTES) throw invalidSpec(location, `is larger than ${MAX_DOCUMENT_MIB} MiB.`);
  return await readFile(path);
}

/** Follows redirects to other origins too, as the client gives those no credentials. */
async function download(location: string, { client, signal }: Reading): Promise<Buffer> {
  let url = new URL(location);
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const request = { method: "GET", url, headers: { accept: "application/json, application/yaml, */*;q=0.8" } };
    const { status, headers, body } = await client.send(request, signal, MAX_DOCUMENT_MIB);
    if (status < 300) return body;
    if (status >= 400 || !headers.location) {
      const needsKey = (status === 401 || status === 403) && !client.sendsCredentialsTo(url);
      const hint = "Credentials go only to the origin of base_url: set it, or save the document to a file.";
      throw invalidSpec(
        location,
        `answered HTTP ${status}.`,
        needsKey ? hint : "Check the address and the credentials.",
      );
    }
    url = new URL(headers.location, url);
  }
  throw invalidSpec(location, `redirected more than ${MAX_REDIRECTS} times.`);
}

/** JSON or YAML. */
export async function parseDocument(location: string, text: string): Promise<unknown> {
  if (/^\s*</.test(text))
    throw invalidSpec(location, "is a web page.", "Give the address of the JSON or YAML file that it shows.");
  try {
    if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
    const { parse } = await import("yaml");
    return parse(text, { merge: true, uniqueKeys: false, logLevel: "error", maxAliasCount: 10_000 });
  } catch (error) {
    throw invalidSpec(location, `is not valid JSON or YAML: ${explain(error).split("\n")[0]}`);
  }
}
