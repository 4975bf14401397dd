/** A mutex for each key. Jobs that share no key run side by side. */
export class KeyedMutex<Key> {
  /** The end of the last job that has claimed each key. */
  readonly #last = new Map<Key, Promise<void>>();

  isFree(key: Key): boolean {
    return !this.#last.has(key);
  }

  /** Runs `job` once every earlier job on any of `keys` has ended. All are claimed at once, so none can deadlock. */
  async run<Result>(keys: readonly Key[], job: () => Result | Promise<Result>): Promise<Result> {
    const earlier = keys.flatMap((key) => this.#last.get(key) ?? []);
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    for (const key of keys) this.#last.set(key, ended);
    try {
      await Promise.all(earlier);
      return await job();
    } finally {
      for (const key of keys) if (this.#last.get(key) === ended) this.#last.delete(key);
      end();
    }
  }

  /** Resolves once every job so far has ended, however it did. */
  async settled(): Promise<void> {
    await Promise.all(this.#last.values());
  }
}

/** Runs jobs one at a time, in their order of arrival. A job that fails does not hold up the next. */
export class Mutex {
  readonly #keyed = new KeyedMutex<null>();
  readonly #notBegun = new Map<string, Promise<unknown>>();

  /** No job runs or waits. */
  get isFree(): boolean {
    return this.#keyed.isFree(null);
  }

  run<Result>(job: () => Result | Promise<Result>): Promise<Result> {
    return this.#keyed.run([null], job);
  }

  /** As `run`, for a job such as a scan, which serves all who ask for one of that name before it begins. */
  share<Result>(name: string, job: () => Promise<Result>): Promise<Result> {
    const begin = (): Promise<Result> => {
      this.#notBegun.delete(name);
      return job();
    };
    const done = (this.#notBegun.get(name) as Promise<Result> | undefined) ?? this.run(begin);
    this.#notBegun.set(name, done);
    return done;
  }

  /** Resolves once every job so far has ended, however it did. */
  settled(): Promise<void> {
    return this.#keyed.settled();
  }
}
