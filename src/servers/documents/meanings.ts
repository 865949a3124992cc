// Search by meaning: gives each passage a vector once its words are indexed, so a failure here loses nothing else.
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { BATCH_SIZE, batches, type Embeddings } from "../../search/embeddings.ts";
import type { Store } from "./store.ts";
import type { Run } from "./sync.ts";
import type { Point, Vectors } from "./vectors.ts";

const KEYS_PER_REMOVAL = 500;
const SEARCH_TIMEOUT_MS = 5000;

interface Pending {
  key: string;
  path: string;
  heading: string | null;
  text: string;
}

export class Meanings {
  readonly #store: Store;
  readonly #embeddings: Embeddings;
  readonly #vectors: Vectors;
  readonly #id: string;

  constructor(store: Store, embeddings: Embeddings, model: string, vectors: Vectors) {
    this.#store = store;
    this.#embeddings = embeddings;
    this.#vectors = vectors;
    this.#id = `${model} ${vectors.id}`;
  }

  /** The keys of the passages that are nearest to the query. */
  async nearest(query: string, within: string, limit: number): Promise<string[]> {
    if (this.#store.note("vectors") !== this.#id || !this.#store.note("dimensions")) return [];
    const [vector] = await this.#embeddings.compute([query]);
    if (!vector || vector.length !== this.#store.note("dimensions")) {
      this.#store.setNote("vectors", "");
      throw otherModel();
    }
    return await this.#vectors.nearest(vector, within, limit, AbortSignal.timeout(SEARCH_TIMEOUT_MS));
  }

  /** Throws if a passage is left without a vector. */
  async update(run: Run): Promise<void> {
    const { store, signal } = run;
    if (store.note("vectors") !== this.#id || !(await this.#vectors.isWhole(signal))) await this.#startAfresh(signal);

    const unused = store.column<string>("select key from vectors except select key from passages");
    for (const keys of batches(unused, KEYS_PER_REMOVAL)) {
      await this.#vectors.remove(keys, signal);
      this.#removing(() => keys.forEach((key) => store.run("delete from vectors where key = ?", key)));
    }

    const missing = store.column<string>("select key from passages except select key from vectors");
    const refusals: string[] = [];
    run.progress = { stage: "embedding", done: 0, total: missing.length };
    for (const keys of batches(missing, BATCH_SIZE)) {
      const pending = keys.flatMap((key) =>
        store.all<Pending>("select key, path, heading, text from passages where key = :key limit 1", { key }),
      );
      await this.#add(await this.#pointsOf(pending, refusals), signal);
      run.progress.done += keys.length;
    }
    if (refusals.length > 0) {
      throw new TalariaError("embeddings_failed", `Passages without a vector: ${refusals.length}. ${refusals[0]}`);
    }
  }

  /** An endpoint refuses a whole batch for one text, so a refused batch is halved until that text is alone. */
  async #pointsOf(passages: Pending[], refusals: string[]): Promise<Point[]> {
    try {
      const texts = passages.map(({ path, heading, text }) => `${basename(path)} ${heading ?? ""}\n${text}`);
      const vectors = await this.#embeddings.attempt(texts);
      return passages.map(({ key, path }, index) => ({ key, path, vector: vectors[index]! }));
    } catch (error) {
      // If it refuses this too, the fault is not in the passages.
      await this.#embeddings.attempt(["document"]);
      if (passages.length === 1) {
        refusals.push(`${passages[0]?.path}: ${explain(error)}`);
        return [];
      }
      const points: Point[] = [];
      for (const half of batches(passages, Math.ceil(passages.length / 2)))
        points.push(...(await this.#pointsOf(half, refusals)));
      return points;
    }
  }

  async #add(points: Point[], signal: AbortSignal): Promise<void> {
    const dimensions = points[0]?.vector.length;
    if (!dimensions) return;
    if ((this.#store.note("dimensions") || dimensions) !== dimensions) {
      await this.#startAfresh(signal);
      throw otherModel();
    }
    const kept = await this.#vectors.add(points, signal);
    this.#store.together(() => {
      this.#store.setNote("dimensions", dimensions);
      points.forEach(({ key }, index) => this.#store.run("replace into vectors values (?, ?)", key, kept[index]!));
    });
  }

  async #startAfresh(signal: AbortSignal): Promise<void> {
    await this.#vectors.clear(signal);
    this.#removing(() => {
      this.#store.run("delete from vectors");
      this.#store.setNote("vectors", this.#id);
      this.#store.setNote("dimensions", 0);
    });
  }

  #removing(work: () => void): void {
    this.#store.together(() => {
      this.#store.setNote("removal", randomUUID());
      work();
    });
  }
}

function otherModel(): TalariaError {
  return new TalariaError("embeddings_failed", "The endpoint serves another model now. The next run catches up.");
}
