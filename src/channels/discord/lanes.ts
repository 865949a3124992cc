/** Runs the work of one key in order, and that of different keys side by side. */
export class Lanes {
  readonly #tails = new Map<string, Promise<void>>();

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(work);
    const release = (): void => void (this.#tails.get(key) === tail && this.#tails.delete(key));
    const tail: Promise<void> = result.then(release, release);
    this.#tails.set(key, tail);
    return result;
  }

  /** Resolves when all that was asked for so far is over. */
  async settled(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
