// A file or URL that is kept fresh. It is looked at when it is asked for, so an idle server does nothing.
import { hash } from "node:crypto";
import { readFile, stat, utimes } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { digest } from "../runtime/digest.ts";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";
import { expandTilde, writePrivateFile } from "../runtime/files.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { within } from "../runtime/time.ts";
import { isoTime } from "../runtime/zones.ts";
import { download } from "./download.ts";

export interface FreshOptions<T> {
  /** For messages: "calendar". */
  what: string;
  /** A path, or an http, https, webcal or file URL. */
  location: string;
  headers?: Record<string, string>;
  maxBytes: number;
  /** How long a URL's copy is used before the URL is asked again. A file is checked at each use. */
  maxAgeMs: number;
  /** Throws if the bytes are no good, and the last good copy then stays. */
  parse(bytes: Buffer): T | Promise<T>;
}

export interface Copy<T> {
  value: T;
  /** Set when the source could not confirm this copy. Pass it on in the tool's result. */
  stale?: { as_of: string; reason: string };
}

const RETRY_MS = 30_000;
const DOWNLOAD_MS = 300_000;
/** How long after a refresh starts its callers stop waiting, when there is a copy to fall back on. */
const PATIENCE_MS = 10_000;

export class Fresh<T> {
  readonly #runtime: Runtime;
  readonly #options: FreshOptions<T>;
  readonly #source: URL | string;
  /** The last good copy. Its modification time is when the source last confirmed it. */
  readonly #savedPath: string;
  #good: { value: T; sum: string; confirmedAt: number } | undefined;
  #failure: TalariaError | undefined;
  /** What tells the source's last version from another: a URL's validators, or a file's size and times. */
  #validators: Record<string, string> = {};
  #fileVersion: string | undefined;
  #dueAt = 0;
  #refreshing: { done: Promise<void>; patience: Promise<void> } | undefined;
  #restoring: Promise<void> | undefined;
  #isParsing = false;

  constructor(runtime: Runtime, options: FreshOptions<T>) {
    this.#runtime = runtime;
    this.#options = options;
    this.#source = sourceOf(options);
    this.#savedPath = join(runtime.home, "cache", "servers", `${options.what}-${digest(String(this.#source))}`);
  }

  /** Throws only when the source fails and there has never been a good copy. */
  async get(): Promise<Copy<T>> {
    if (!this.#refreshing && this.#runtime.now() >= this.#dueAt) {
      const done = this.#refresh().finally(() => (this.#refreshing = undefined));
      this.#refreshing = { done, patience: within(PATIENCE_MS, done) };
    }
    const refreshing = this.#refreshing;
    await refreshing?.patience;
    // Beside a slow parse, that of the saved copy would only double the work.
    if (!this.#good && !this.#isParsing) await (this.#restoring ??= this.#restore());
    if (!this.#good) await refreshing?.done;
    if (!this.#good) await (this.#restoring ??= this.#restore());
    if (!this.#good) throw this.#failure;

    const isLate = refreshing && refreshing === this.#refreshing;
    const reason = isLate ? `The ${this.#options.what} is still being read again.` : this.#failure?.message;
    const { value, confirmedAt } = this.#good;
    return { value, stale: reason ? { as_of: isoTime(confirmedAt, "UTC"), reason } : undefined };
  }

  async #refresh(): Promise<void> {
    const { what, maxAgeMs } = this.#options;
    const source = this.#source;
    try {
      if (source instanceof URL) await this.#readUrl(source);
      else await this.#readFile(source);
    } catch (error) {
      const message = this.#runtime.secrets.mask(`The ${what} cannot be read: ${explain(error)}`);
      if (message !== this.#failure?.message) this.#runtime.log.warn(message);
      this.#failure = new TalariaError(error instanceof TalariaError ? error.code : "source_unreadable", message);
    }
    this.#isParsing = false;
    const retryMs = this.#good ? Math.min(RETRY_MS, maxAgeMs) : 0;
    if (source instanceof URL) this.#dueAt = this.#runtime.now() + (this.#failure ? retryMs : maxAgeMs);
  }

  async #readUrl(url: URL): Promise<void> {
    const { maxBytes, headers } = this.#options;
    const signal = AbortSignal.timeout(DOWNLOAD_MS);
    const answer = await download(url, { maxBytes, signal, headers: { ...headers, ...this.#validators } });
    if (answer.status === 304 && this.#good) return await this.#confirm();
    await this.#accept(answer.bytes);
    const [tag, modified] = [answer.headers.get("etag"), answer.headers.get("last-modified")];
    this.#validators = tag ? { "if-none-match": tag } : modified ? { "if-modified-since": modified } : {};
  }

  async #readFile(path: string): Promise<void> {
    const { maxBytes } = this.#options;
    const previous = this.#fileVersion;
    this.#fileVersion = undefined;
    const file = await stat(path).catch((error: unknown) => {
      throw codeOf(error) === "ENOENT" ? new TalariaError("source_down", `There is no file ${path}.`) : error;
    });
    this.#fileVersion = [file.ino, file.size, file.mtimeMs, file.ctimeMs].join();
    if (this.#fileVersion === previous) return;
    if (!file.isFile()) throw new TalariaError("source_unreadable", `${path} is not a file.`);
    if (file.size > maxBytes) throw new TalariaError("too_large", `It is larger than ${maxBytes / 1024 / 1024} MiB.`);
    await this.#accept(await readFile(path));
  }

  async #accept(bytes: Buffer): Promise<void> {
    const sum = hash("sha256", bytes);
    if (sum !== this.#good?.sum) {
      this.#isParsing = true;
      this.#good = { value: await this.#options.parse(bytes), sum, confirmedAt: this.#runtime.now() };
      await this.#save(bytes);
    }
    await this.#confirm();
  }

  /** A home that cannot be written costs the fallback, not the answer. */
  async #save(bytes: Buffer): Promise<void> {
    const saved = await readFile(this.#savedPath).catch(() => undefined);
    try {
      if (!saved?.equals(bytes)) writePrivateFile(this.#savedPath, bytes);
    } catch (error) {
      this.#runtime.log.warn({ error }, `No copy of the ${this.#options.what} could be kept.`);
    }
  }

  async #confirm(): Promise<void> {
    const now = new Date(this.#runtime.now());
    this.#failure = undefined;
    if (this.#good) this.#good.confirmedAt = now.getTime();
    await utimes(this.#savedPath, now, now).catch(() => {});
  }

  /** Takes up the copy that an earlier process left. */
  async #restore(): Promise<void> {
    try {
      const [bytes, file] = await Promise.all([readFile(this.#savedPath), stat(this.#savedPath)]);
      const sum = hash("sha256", bytes);
      const value = await this.#options.parse(bytes);
      this.#good ??= { value, sum, confirmedAt: file.mtimeMs };
    } catch {
      // With no copy to use, the source's own failure is the one to report.
    }
  }
}

function sourceOf({ location, what }: { location: string; what: string }): URL | string {
  if (!/^[a-z]+:\/\//i.test(location)) return resolve(expandTilde(location));
  const url = URL.parse(location.replace(/^webcals?:/i, "https:"));
  if (url?.protocol === "file:") return fileURLToPath(url);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new TalariaError("bad_usage", `The ${what} must be a file, or an http or https URL.`);
}
