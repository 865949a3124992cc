import { watch, writeFileSync, type FSWatcher } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../runtime/files.ts";
import type { Log } from "../runtime/log.ts";

type Listener = () => void | Promise<void>;

/**
 * Tells every process that uses a database that some of its data changed, without polling. A topic is a file in a
 * watched folder. A listener may hear of one change more than once, so it reads the state again and compares.
 */
export class Changes {
  readonly #folder: string;
  readonly #log: Log;
  readonly #listeners = new Map<string, Set<Listener>>();
  #watcher: FSWatcher | undefined;

  constructor(folder: string, log: Log) {
    this.#folder = folder;
    this.#log = log;
    makePrivateFolder(folder);
  }

  /** Call after the commit. Resolves once this process's own listeners have run. */
  async announce(topic: string): Promise<void> {
    writeFileSync(join(this.#folder, topic), "!", { flag: "w", mode: 0o600 });
    await this.#dispatch(topic);
  }

  /** Returns a function that stops listening. */
  on(topic: string, listener: Listener): () => void {
    this.#watcher ??= watch(this.#folder, { persistent: false }, (_event, name) => void this.#dispatch(name ?? ""));
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  close(): void {
    this.#watcher?.close();
    this.#listeners.clear();
  }

  async #dispatch(topic: string): Promise<void> {
    for (const listener of this.#listeners.get(topic) ?? []) {
      try {
        await listener();
      } catch (error) {
        this.#log.error({ topic, error }, "A change could not be applied.");
      }
    }
  }
}
