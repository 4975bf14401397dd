import { ignore } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import type { Backend } from "./backend.ts";

/** A running backend costs a process and 25 MB, so idle ones are stopped: after a while, or when others are newer. */
const IDLE = { ms: 5 * 60_000, most: 8 };

/** Of all threads in this process, the longest idle first. */
const idle = new Map<Machine, NodeJS.Timeout>();

/** One sandbox of a thread, whose commands share processes, a loopback and /tmp. Its backend runs when it is needed. */
export class Machine {
  readonly #start: () => Promise<Backend>;
  /** Starting and stopping the backend never overlap. */
  readonly #mutex = new Mutex();
  #backend: Backend | undefined;
  #users = 0;
  #warmedUp: Promise<unknown> | undefined;

  constructor(start: () => Promise<Backend>) {
    this.#start = start;
  }

  /** The backend, if a command runs in it. */
  get busyBackend(): Backend | undefined {
    return this.#users > 0 ? this.#backend : undefined;
  }

  /** Gives a backend that is starting or has started, and keeps it running until `release`, also after a failure. */
  acquire(): Promise<Backend> {
    this.#users++;
    this.#leaveIdle();
    return this.#mutex.run(async () => (this.#backend?.usable ? this.#backend : (this.#backend = await this.#start())));
  }

  release(): void {
    if (--this.#users > 0 || !this.#backend) return;
    idle.set(this, setTimeout(() => void this.stop(), IDLE.ms).unref());
    for (const machine of [...idle.keys()].slice(0, -IDLE.most)) void machine.stop();
  }

  /** Starts the backend, the first time. A failure is ignored here: the command tries again, and reports it. */
  warmUp(): Promise<unknown> {
    return (this.#warmedUp ??= this.acquire().then(
      (backend) => void backend.ready.catch(ignore).then(() => this.release()),
      () => this.release(),
    ));
  }

  /** Ends every command. */
  stop(): Promise<unknown> {
    this.#leaveIdle();
    return this.#mutex.run(() => {
      const backend = this.#backend;
      this.#backend = undefined;
      return backend?.close();
    });
  }

  #leaveIdle(): void {
    clearTimeout(idle.get(this));
    idle.delete(this);
  }
}
