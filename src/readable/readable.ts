// The text of a page or a file that came from outside.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";

const MAX_SECONDS = 30;
const MAX_THREADS = 2;
const LIMITS = { maxOldGenerationSizeMb: 512 };
const MARKS = { "\xEF\xBB\xBF": "utf-8", "\xFF\xFE": "utf-16le", "\xFE\xFF": "utf-16be" };

export interface Readable {
  title?: string;
  text: string;
}

export type Job = { pdf: Uint8Array } | { html: string; url: string };

/** Each lane runs one job after another. */
const lanes: Promise<unknown>[] = [];
let jobs = 0;

/** Undefined for what is not text. HTML becomes Markdown if its `url` is given, and else stays as it is. */
export async function readable(
  bytes: Buffer,
  mediaType: string,
  { url, signal }: { url?: string; signal: AbortSignal },
): Promise<Readable | undefined> {
  const head = bytes.toString("latin1", 0, 1024);
  if (/^application\/pdf/i.test(mediaType) || head.startsWith("%PDF-")) return await inTurn({ pdf: bytes }, signal);
  const isHtml = mediaType ? /^(text\/html|application\/xhtml)/i.test(mediaType) : /^\s*<(!doctype )?html/i.test(head);
  const text = decode(bytes, head, isHtml ? `text/html ${mediaType} ${head}` : mediaType);
  if (text === undefined) return undefined;
  return isHtml && url ? await inTurn({ html: text, url }, signal) : { text };
}

/** As browsers do: a byte order mark comes first, then what is declared, and old text is Windows-1252. */
function decode(bytes: Buffer, head: string, declarations: string): string | undefined {
  const marked = Object.entries(MARKS).find(([mark]) => head.startsWith(mark))?.[1];
  const charset = marked ?? /charset=["']?([\w-]+)/i.exec(declarations)?.[1]?.replace(/-sig$/i, "");
  try {
    if (charset) return new TextDecoder(charset).decode(bytes);
  } catch {
    // A name that no encoding has counts as no declaration.
  }
  if (bytes.includes(0)) return undefined;
  if (isUtf8(bytes)) return bytes.toString();
  return /^text\//i.test(declarations) ? new TextDecoder("windows-1252").decode(bytes) : undefined;
}

async function inTurn(job: Job, signal: AbortSignal): Promise<Readable> {
  const lane = jobs++ % MAX_THREADS;
  const result = (lanes[lane] ?? Promise.resolve()).then(() => inThread(job, signal));
  lanes[lane] = result.then(
    () => {},
    () => {},
  );
  return await result;
}

/** A document can take any time and memory to parse. In a thread, it holds up nothing and can be ended. */
async function inThread(job: Job, signal: AbortSignal): Promise<Readable> {
  signal.throwIfAborted();
  const options = { workerData: job, env: {}, resourceLimits: LIMITS };
  const worker = new Worker(new URL("readable.js", import.meta.url), options);
  const deadline = AbortSignal.timeout(MAX_SECONDS * 1000);
  try {
    const [result] = await once(worker, "message", { signal: AbortSignal.any([signal, deadline]) });
    return result as Readable;
  } catch (cause) {
    signal.throwIfAborted();
    const isTooMuch = deadline.aborted || codeOf(cause) === "ERR_WORKER_OUT_OF_MEMORY" || cause instanceof RangeError;
    const reason = isTooMuch ? "It is too large or too complex." : explain(cause);
    throw new TalariaError("unreadable", `The document could not be read. ${reason}`, { cause });
  } finally {
    void worker.terminate();
  }
}
