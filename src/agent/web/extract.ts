import * as z from "zod";
import { amount } from "../../config/fields.ts";
import { readable } from "../../readable/readable.ts";
import { explain } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { parseArguments } from "../arguments.ts";
import type { ToolResult } from "../tool.ts";
import type { Talk } from "../turn.ts";
import { download } from "./download.ts";
import { excerpt } from "./excerpt.ts";

const MAX_URLS = 5;
/** For all the URLs of a call together. */
const MAX_CHARACTERS = 75_000;
const ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.8";

const Arguments = z.object({
  urls: z.preprocess((urls) => (typeof urls === "string" ? [urls] : urls), z.array(z.string()).min(1).max(MAX_URLS)),
  char_limit: amount.default(0),
  offset: amount.transform(Math.floor).default(0),
});

export async function extract(args: JsonObject, talk: Talk): Promise<ToolResult> {
  const { urls, char_limit, offset } = parseArguments(Arguments, args);
  const length = Math.min(char_limit || 15_000, MAX_CHARACTERS / urls.length);

  async function read(given: string): Promise<string> {
    const { url, mediaType, bytes } = await download(talk, given, ACCEPT);
    const page = await readable(bytes, mediaType, { url, signal: talk.signal });
    if (!page) throw new Error(`It is ${mediaType || "of an unknown type"}, which is not text.`);
    if (!page.text.trim()) throw new Error("It holds no text. It may be a scan, or a page that needs a browser.");
    const text = page.title ? `Title: ${shorten(page.title, 300)}\n\n${page.text}` : page.text;
    return `URL: ${url}\n${excerpt(text, offset, length, talk.runtime.secrets)}`;
  }

  const results = await Promise.allSettled(urls.map(read));
  talk.signal.throwIfAborted();
  const texts = results.map((result, index) =>
    result.status === "fulfilled" ? result.value : `URL: ${urls[index]}\nNot read: ${reasonOf(result.reason)}`,
  );
  return { text: texts.join("\n\n---\n\n"), isError: results.every(({ status }) => status === "rejected") };
}

/** A host with several addresses fails once for each, under an error that has no message. */
function reasonOf(error: unknown): string {
  return explain(error instanceof AggregateError ? error.errors[0] : error);
}
