// Setting up a jail is most of what a command costs. So one whose command left no process behind is kept, and runs the
// next command that needs the very same mounts.
import { setTimeout as sleep } from "node:timers/promises";
import { confinedEnvironment } from "../environment.ts";
import type { Launch } from "../launch/launcher.ts";
import type { Dial } from "../network/dial.ts";
import { inOwnTmp, TMP } from "../thread-tmp.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { HelperSetup } from "./channel.ts";
import { Jail } from "./jail.ts";
import { type LoopbackBridge, PROXY_HOST } from "./loopback-bridge.ts";
import type { Plan } from "./plans.ts";
import type { ProcessNamespace } from "./process-namespace.ts";

/** The newest idle jails last as long as the sandbox. The others wait this long for the rest of a burst. */
const SPARE = { kept: 2, ms: 1000 };
/** Most commands of a burst end within this, so waiting for their jail is quicker than opening another. */
const QUICK_MS = 15;
const DIRECT_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0";

export interface PooledJail {
  readonly jail: Jail;
  /** Everything that the confinement depends on. A jail is reused only for an equal key. */
  readonly key: string;
  /** Connects outwards on behalf of the command that runs in the jail now. */
  dial: Dial;
  takenAt: number;
  close(): Promise<void>;
}

export class JailPool {
  readonly #setup: HelperSetup;
  readonly #namespace: ProcessNamespace;
  readonly #loopback: LoopbackBridge;
  /** The newest last. */
  readonly #idle: PooledJail[] = [];
  #freed = Promise.withResolvers<void>();
  #lastTaken: PooledJail | undefined;
  #wasQuick = false;
  #trim: NodeJS.Timeout | undefined;

  constructor(setup: HelperSetup, namespace: ProcessNamespace, loopback: LoopbackBridge) {
    this.#setup = setup;
    this.#namespace = namespace;
    this.#loopback = loopback;
  }

  async take(command: Launch, plan: Plan, dial: Dial): Promise<PooledJail> {
    const key = JSON.stringify([plan.key, command.tty, command.splitsStreams]);
    let taken = this.#takeIdle(key);
    if (!taken && this.#wasQuick && this.#lastTaken?.key === key) {
      const timeUp = sleep(QUICK_MS, true);
      while (!taken && !(await Promise.race([this.#freed.promise, timeUp]))) taken = this.#takeIdle(key);
      this.#wasQuick = taken !== undefined;
    }
    taken ??= await this.#open(command, plan, { key, dial });
    return (this.#lastTaken = Object.assign(taken, { dial, takenAt: performance.now() }));
  }

  /** Takes back a jail whose command left nothing behind. */
  keep(pooled: PooledJail): void {
    this.#wasQuick = performance.now() - pooled.takenAt < QUICK_MS;
    this.#idle.push(pooled);
    this.#freed.resolve();
    this.#freed = Promise.withResolvers();
    if (this.#trim || this.#idle.length <= SPARE.kept) return;
    this.#trim = setTimeout(() => {
      this.#trim = undefined;
      for (const spare of this.#idle.splice(0, Math.max(0, this.#idle.length - SPARE.kept))) void spare.close();
    }, SPARE.ms);
  }

  #takeIdle(key: string): PooledJail | undefined {
    const at = this.#idle.findLastIndex((pooled) => pooled.key === key);
    const [pooled] = at < 0 ? [] : this.#idle.splice(at, 1);
    if (!pooled || pooled.jail.isIntact) return pooled;
    void pooled.close();
    return this.#takeIdle(key);
  }

  async #open(command: Launch, { layout, mounts }: Plan, use: Pick<PooledJail, "key" | "dial">): Promise<PooledJail> {
    const { scratch, binDir, bwrap, nsenter } = this.#setup;
    const proxy = await this.#loopback.openProxy((target) => use.dial(target));
    try {
      const options = { layout, temp: TMP, proxy: `${PROXY_HOST}:${proxy.port}`, direct: DIRECT_HOSTS };
      const cwd = inOwnTmp(scratch.temp, command.cwd) ?? command.cwd;
      const env = confinedEnvironment({ ...command.env, ...(cwd !== command.cwd && { PWD: cwd }) }, options);
      const confiner = bubblewrap([nsenter, ...this.#namespace.enter, bwrap], mounts, cwd, env);
      const opening = Jail.open(command, binDir, confiner, this.#namespace);
      confiner.dispose();
      const jail = await opening;
      return Object.assign(use, { jail, takenAt: 0, close: () => jail.close().then(() => proxy.close()) });
    } catch (error) {
      proxy.close();
      throw error;
    }
  }
}
