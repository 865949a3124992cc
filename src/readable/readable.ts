// The text of a page or a file that came from outside.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";

export const DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";

const MAX_SECONDS = 30;
const MAX_THREADS = 2;
/** A thread waits this long for another document, since starting one costs far more than reading most. */
const IDLE_MS = 2000;
const LIMITS = { maxOldGenerationSizeMb: 512 };
const MARKS = { "\xEF\xBB\xBF": "utf-8", "\xFF\xFE": "utf-16le", "\xFE\xFF": "utf-16be" };

export interface Readable {
  title?: string;
  text: string;
  /** The same text page by page, of a PDF. */
  pages?: string[];
}

export type Job = { pdf: Uint8Array } | { docx: Uint8Array } | { html: string; url: string; isWhole: boolean };

/** Runs one job after another. */
interface Lane {
  queue: Promise<void>;
  worker?: Worker;
  idle?: NodeJS.Timeout;
}

const lanes: Lane[] = [];
let jobs = 0;

/**
 * Undefined for what is not text. HTML becomes Markdown if its `url` is given, and else stays as it is. `isWhole` keeps
 * what surrounds its article.
 */
export async function readable(
  bytes: Buffer,
  mediaType: string,
  { url, isWhole = false, signal }: { url?: string; isWhole?: boolean; signal: AbortSignal },
): Promise<Readable | undefined> {
  const head = bytes.toString("latin1", 0, 1024);
  if (/^application\/pdf/i.test(mediaType) || head.startsWith("%PDF-")) return await inTurn({ pdf: bytes }, signal);
  if (mediaType.startsWith(DOCX)) return await inTurn({ docx: bytes }, signal);
  const isHtml = mediaType ? /^(text\/html|application\/xhtml)/i.test(mediaType) : /^\s*<(!doctype )?html/i.test(head);
  const text = decode(bytes, head, isHtml ? `text/html ${mediaType} ${head}` : mediaType);
  if (text === undefined) return undefined;
  return isHtml && url ? await inTurn({ html: text, url, isWhole }, signal) : { text };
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
  const lane = (lanes[jobs++ % MAX_THREADS] ??= { queue: Promise.resolve() });
  const result = lane.queue.then(() => inThread(lane, job, signal));
  lane.queue = result.then(
    () => {},
    () => {},
  );
  return await result;
}

/** A document can take any time and memory to parse. In a thread, it holds up nothing and can be ended. */
async function inThread(lane: Lane, job: Job, signal: AbortSignal): Promise<Readable> {
  signal.throwIfAborted();
  clearTimeout(lane.idle);
  const worker = (lane.worker ??= startThread(lane));
  const deadline = AbortSignal.timeout(MAX_SECONDS * 1000);
  try {
    worker.ref();
    worker.postMessage(job, []);
    const [result] = await once(worker, "message", { signal: AbortSignal.any([signal, deadline]) });
    worker.unref();
    lane.idle = setTimeout(() => endThread(lane, worker), IDLE_MS).unref();
    return result as Readable;
  } catch (cause) {
    endThread(lane, worker);
    signal.throwIfAborted();
    const isTooMuch = deadline.aborted || codeOf(cause) === "ERR_WORKER_OUT_OF_MEMORY" || cause instanceof RangeError;
    const reason = isTooMuch ? "It is too large or too complex." : explain(cause);
    throw new TalariaError("unreadable", `The document could not be read. ${reason}`, { cause });
  }
}

function startThread(lane: Lane): Worker {
  const worker = new Worker(new URL("readable.js", import.meta.url), { env: {}, resourceLimits: LIMITS });
  return worker.on("error", () => endThread(lane, worker));
}

function endThread(lane: Lane, worker: Worker): void {
  if (lane.worker === worker) lane.worker = undefined;
  void worker.terminate();
}
