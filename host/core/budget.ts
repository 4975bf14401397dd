/** An amount that its users draw on together. It may be a share of a larger one. */
export class Budget {
  readonly #whole: Budget | undefined;
  readonly limit: number;
  #left: number;

  constructor(limit: number, whole?: Budget) {
    this.#left = this.limit = limit;
    this.#whole = whole;
  }

  get used(): number {
    return this.limit - this.#left;
  }

  /** Takes all of `amount`, or none and says so. A negative amount is given back. */
  take(amount: number): boolean {
    if (amount > this.#left || this.#whole?.take(amount) === false) return false;
    this.#left -= amount;
    return true;
  }

  giveBack(amount: number): void {
    this.#left += amount;
    this.#whole?.giveBack(amount);
  }
}
