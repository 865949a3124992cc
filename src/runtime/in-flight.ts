/**
 * A map for what comes and goes with every request. A `Map` or `Set` used so leaves a chain of its old tables behind,
 * which keeps finished requests alive until a full collection and doubles a busy process's memory.
 */
export class InFlight<Key, Value> {
  readonly #keys: Key[] = [];
  readonly #values: Value[] = [];

  get size(): number {
    return this.#keys.length;
  }

  add(key: Key, value: Value): void {
    this.#keys.push(key);
    this.#values.push(value);
  }

  get(key: Key): Value | undefined {
    const index = this.#keys.indexOf(key);
    return index < 0 ? undefined : this.#values[index];
  }

  delete(key: Key): void {
    const index = this.#keys.indexOf(key);
    if (index < 0) return;
    const [lastKey, lastValue] = [this.#keys.pop() as Key, this.#values.pop() as Value];
    if (index < this.size) [this.#keys[index], this.#values[index]] = [lastKey, lastValue];
  }

  /** A copy, in no order. */
  values(): Value[] {
    return [...this.#values];
  }
}
