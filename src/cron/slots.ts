/** Lets a bounded number of runs work at once, in order of asking. */
export class Slots {
  readonly #limit: () => number;
  readonly #taken = new Set<string>();
  readonly #waiting: { id: string; begin: () => void }[] = [];

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  take(id: string): Promise<void> {
    return new Promise((begin) => {
      this.#waiting.push({ id, begin });
      this.#admit();
    });
  }

  release(id: string): void {
    this.#taken.delete(id);
    this.#admit();
  }

  #admit(): void {
    while (this.#taken.size < this.#limit()) {
      const next = this.#waiting.shift();
      if (!next) return;
      this.#taken.add(next.id);
      next.begin();
    }
  }
}
