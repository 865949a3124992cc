// Vectors from an OpenAI-compatible `/embeddings` endpoint. Those of tools are computed once and stored.
import { hash } from "node:crypto";
import type { EmbeddingsSettings } from "../config/search.ts";
import { createFetch } from "../http/fetch.ts";
import { codeOf, TalariaError } from "../runtime/errors.ts";
import { isObject, parseJson } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import { openStore, type Schema, type Store } from "../store/database.ts";

/** The most that Text Embeddings Inference takes by default; other servers take more. */
export const BATCH_SIZE = 32;
const BATCH_TIMEOUT_MS = 120_000;
const QUERY_TIMEOUT_MS = 5000;
const KEYS_PER_READ = 500;
/** After a failure the endpoint is left alone for this long, so that searches do not each wait for it. */
const REST_MS = 30_000;
const DAY_MS = 86_400_000;
/** A vector that no index has read for this long is of a tool, a text or a model that is gone. */
const KEEP_MS = 30 * DAY_MS;

interface Tables {
  /** `key` is a hash of the endpoint, the model and the text. `vector` is 32-bit floats in base64. */
  vectors: { key: string; used_at: number; vector: string };
}

const schema: Schema = {
  name: "embeddings",
  migrations: [
    async (db) => {
      await db.schema
        .createTable("vectors")
        .addColumn("key", "text", (column) => column.primaryKey())
        .addColumn("used_at", "bigint", (column) => column.notNull())
        .addColumn("vector", "text", (column) => column.notNull())
        .execute();
    },
  ],
};

/** Undefined unless `embeddings` is configured. Nothing is opened or contacted before the first search. */
export function createEmbeddings(runtime: Runtime, settings: EmbeddingsSettings): Embeddings | undefined {
  const { base_url, model, api_key } = settings;
  return base_url && model ? new Embeddings(runtime, base_url, model, api_key) : undefined;
}

/** Every vector has length one. A failure of the endpoint throws `embeddings_failed`. */
export class Embeddings {
  readonly #runtime: Runtime;
  readonly #url: string;
  readonly #model: string;
  readonly #headers: Record<string, string>;
  readonly #fetch = createFetch();
  readonly #closing = new AbortController();
  #store: Promise<Store<Tables>> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #failure: { error: unknown; until: number } | undefined;

  constructor(runtime: Runtime, baseUrl: string, model: string, apiKey: string | undefined) {
    this.#runtime = runtime;
    this.#url = `${baseUrl.replace(/\/+$/, "")}/embeddings`;
    this.#model = model;
    this.#headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
    runtime.secrets.add(apiKey);
  }

  /** For queries, which are never stored. */
  async compute(texts: string[], timeoutMs = QUERY_TIMEOUT_MS): Promise<Float32Array[]> {
    if (this.#failure && this.#runtime.now() < this.#failure.until) throw this.#failure.error;
    try {
      return await this.attempt(texts, timeoutMs);
    } catch (error) {
      this.#failure = { error, until: this.#runtime.now() + REST_MS };
      if (!this.#closing.signal.aborted) this.#runtime.log.warn({ error }, "Search goes by words alone for now.");
      throw error;
    }
  }

  /** One request, whose failure does not count against the endpoint. */
  async attempt(texts: string[], timeoutMs = BATCH_TIMEOUT_MS): Promise<Float32Array[]> {
    try {
      return await this.#request(texts, timeoutMs);
    } catch (cause) {
      const reason = codeOf(cause) === "embeddings_failed" ? (cause as Error).message : unreachable(cause);
      throw new TalariaError("embeddings_failed", `The embeddings endpoint ${reason}.`, { cause });
    }
  }

  /** For tools. Callers take turns, so that a text which two of them need is computed once. */
  async stored(texts: string[]): Promise<Float32Array[]> {
    const turn = this.#queue.then(() => this.#loadOrCompute(texts));
    this.#queue = turn.catch(() => {});
    return await turn;
  }

  /** Drops every stored vector, for when the endpoint turns out to serve another model under the same name. */
  async forget(): Promise<void> {
    await (await this.#store)?.db.deleteFrom("vectors").execute();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#queue;
    await (await this.#store)?.close();
  }

  async #loadOrCompute(texts: string[]): Promise<Float32Array[]> {
    this.#closing.signal.throwIfAborted();
    const { db } = await (this.#store ??= openStore<Tables>(this.#runtime, schema));
    const keys = texts.map((text) => hash("sha256", `${this.#url}\n${this.#model}\n${text}`, "base64url"));
    const known = new Map<string, Float32Array>();
    const used_at = this.#runtime.now();
    for (const some of batches(keys, KEYS_PER_READ)) {
      const rows = await db.selectFrom("vectors").selectAll().where("key", "in", some).execute();
      for (const { key, vector } of rows) known.set(key, decode(vector));
      const read = db.updateTable("vectors").where("key", "in", some);
      await read
        .where("used_at", "<", used_at - DAY_MS)
        .set({ used_at })
        .execute();
    }
    await db
      .deleteFrom("vectors")
      .where("used_at", "<", used_at - KEEP_MS)
      .execute();
    const missing = new Map(keys.map((key, index) => [key, texts[index]!]));
    for (const key of known.keys()) missing.delete(key);
    for (const batch of batches([...missing], BATCH_SIZE)) {
      const inputs = batch.map(([, text]) => text);
      const vectors = await this.compute(inputs, BATCH_TIMEOUT_MS);
      const rows = batch.map(([key], index) => ({ key, vector: encode(vectors[index]!), used_at }));
      await db
        .insertInto("vectors")
        .values(rows)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      batch.forEach(([key], index) => known.set(key, vectors[index]!));
    }
    return keys.map((key) => known.get(key)!);
  }

  async #request(input: string[], timeoutMs: number): Promise<Float32Array[]> {
    const response = await this.#fetch(this.#url, {
      method: "POST",
      headers: this.#headers,
      body: JSON.stringify({ model: this.#model, input }),
      signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(timeoutMs)]),
    });
    const text = await response.text();
    const vectors = response.ok ? vectorsIn(parseJson(text)) : [];
    if (vectors.length === input.length) return vectors;
    const detail = response.ok ? "without a vector for each text" : shorten(this.#runtime.secrets.mask(text), 200);
    throw new TalariaError("embeddings_failed", `answered ${response.status} ${detail}`.trim());
  }
}

function unreachable(cause: unknown): string {
  if (cause instanceof Error && cause.name === "TimeoutError") return "did not answer in time";
  return `could not be reached (${codeOf(cause) ?? "no connection"})`;
}

function vectorsIn(body: unknown): Float32Array[] {
  const items = isObject(body) && Array.isArray(body.data) ? body.data.filter(isObject) : [];
  return items
    .toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0))
    .map(({ embedding }) => Float32Array.from(Array.isArray(embedding) ? embedding : []))
    .filter((vector) => vector.length > 0 && vector.every(Number.isFinite))
    .map((vector) => {
      const length = Math.hypot(...vector) || 1;
      return vector.map((value) => value / length);
    });
}

export function batches<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

function encode(vector: Float32Array): string {
  return Buffer.from(vector.buffer).toString("base64");
}

function decode(text: string): Float32Array {
  return new Float32Array(new Uint8Array(Buffer.from(text, "base64")).buffer);
}
