/** A quota that several users share. What they take also counts against `parent`, if there is one. */
export class Budget {
  readonly #parent: Budget | undefined;
  readonly limit: number;
  #left: number;

  constructor(limit: number, parent?: Budget) {
    this.#left = this.limit = limit;
    this.#parent = parent;
  }

  get used(): number {
    return this.limit - this.#left;
  }

  /** Takes `amount`, or returns false and takes nothing if that much is not left. A negative amount is given back. */
  take(amount: number): boolean {
    if (amount > this.#left || this.#parent?.take(amount) === false) return false;
    this.#left -= amount;
    return true;
  }

  giveBack(amount: number): void {
    this.#left += amount;
    this.#parent?.giveBack(amount);
  }
}
