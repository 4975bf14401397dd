/** What an entry costs to keep, beside its own size. */
const OVERHEAD = 500;

/** A map that forgets the entries that were set longest ago, to stay within a size. */
export class RecentMap<Value> {
  readonly #entries = new Map<string, { value: Value; cost: number }>();
  readonly #maxSize: number;
  #size = 0;

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  set(key: string, value: Value, size: number): void {
    this.delete(key);
    const cost = size + OVERHEAD;
    if ((this.#size += cost) > this.#maxSize) this.#forgetOldest();
    this.#entries.set(key, { value, cost });
  }

  delete(key: string): void {
    this.#size -= this.#entries.get(key)?.cost ?? 0;
    this.#entries.delete(key);
  }

  #forgetOldest(): void {
    for (const key of this.#entries.keys()) {
      if (this.#size <= this.#maxSize * 0.75) return;
      this.delete(key);
    }
  }
}
