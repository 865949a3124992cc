// `search_files`. The search runs in a thread of its own, which is ended if a pattern takes too long.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import * as z from "zod";
import { amount, choice } from "../../config/fields.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { parseArguments } from "../arguments.ts";
import type { ToolContext, ToolResult } from "../tool.ts";
import { boundsOf, locate, type Bounds } from "./bounds.ts";

const MAX_SECONDS = 20;
const MAX_SHOWN_LINE = 500;

const pattern = z.string("expected a pattern").max(2000, "expected a shorter pattern");
const Search = z.object({
  pattern,
  target: choice(["content", "files"]).default("content"),
  path: z.string("expected a path").default("."),
  file_glob: pattern.optional(),
  limit: amount.transform((limit) => Math.min(limit || 50, 500)).default(50),
  offset: amount.default(0),
  output_mode: choice(["content", "files_only", "count"]).default("content"),
  context: amount.transform((lines) => Math.min(Math.floor(lines), 10)).default(0),
});

/** `path` is a real one that has been checked. */
export type Query = z.output<typeof Search> & { bounds: Bounds };
/** Each hit is its lines. There is one more than the limit if more can be had. */
export type Found = { hits: string[][]; unread: number } | { fault: string };

export async function searchFiles(args: JsonObject, { turn, signal }: ToolContext): Promise<ToolResult> {
  const asked = parseArguments(Search, args);
  const bounds = boundsOf(turn.runtime.home, turn.config);
  const seconds = Math.min(turn.config.terminal.timeout || MAX_SECONDS, MAX_SECONDS);
  const found = await search({ ...asked, bounds, path: locate(bounds, asked.path) }, seconds, signal);
  if ("fault" in found) return { text: found.fault, isError: true };

  const shown: string[] = [];
  let size = 0;
  for (const hit of found.hits.slice(0, asked.limit)) {
    if (size >= turn.config.tool_output.max_bytes) break;
    const text = hit.map((line) => shorten(turn.runtime.secrets.mask(line), MAX_SHOWN_LINE)).join("\n");
    shown.push(text);
    size += Buffer.byteLength(text);
  }
  const lines = [
    shown.join(asked.context > 0 ? "\n--\n" : "\n") || "No match.",
    found.hits.length > shown.length && `[More from offset ${asked.offset + shown.length}.]`,
    found.unread > 0 && `[${found.unread} files or folders could not be read.]`,
  ];
  return { text: lines.filter(Boolean).join("\n") };
}

async function search(query: Query, seconds: number, signal: AbortSignal): Promise<Found> {
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const options = { workerData: query, env: {}, resourceLimits: { maxOldGenerationSizeMb: 256 } };
  const worker = new Worker(new URL("file-search.js", import.meta.url), options);
  try {
    const [found] = (await once(worker, "message", { signal: AbortSignal.any([signal, late]) })) as [Found];
    return found;
  } catch (error) {
    if (!late.aborted) throw error;
    return { fault: `The search was stopped after ${seconds} s. Use a simpler pattern, a path or a file_glob.` };
  } finally {
    await worker.terminate();
  }
}
