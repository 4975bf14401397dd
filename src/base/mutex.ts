/** Runs jobs one at a time, in their order of arrival. A job that fails does not hold up the next. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();
  #length = 0;

  /** No job runs or waits. */
  get isEmpty(): boolean {
    return this.#length === 0;
  }

  run<Result>(job: () => Result | Promise<Result>): Promise<Result> {
    this.#length++;
    const result = this.#last.then(job).finally(() => this.#length--);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves once every job so far has ended, however it did. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
