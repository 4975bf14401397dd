// A jail is one running bubblewrap process. Setting it up is most of what a command costs, so in a burst of commands,
// such as a cell's loop, the next command reuses it if it needs the very same mounts and the last one left no process
// behind.
import { entryAt } from "../../os/files.ts";
import { confinedEnvironment } from "../environment.ts";
import type { Launch } from "../launch/launcher.ts";
import { ParentShell } from "../launch/parent-shell.ts";
import type { Layout } from "../layout.ts";
import type { Dial } from "../network/dial.ts";
import type { Proxy } from "../network/proxy.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { HelperSetup } from "./channel.ts";
import { type LoopbackBridge, PROXY_HOST } from "./loopback-bridge.ts";
import { type MountPlan, planMounts, TmpView } from "./mounts.ts";

const BURST = { commands: 4, gapMs: 100 };
const CLOSE_MS = 1000;
const DIRECT_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0";

export interface Jail {
  readonly shell: ParentShell;
  /** Everything that the confinement depends on. A jail is reused only for an equal key. */
  readonly key: string;
  /** Connects outwards on behalf of the command that runs in the jail now. */
  dial: Dial;
  /** Resolves when its processes have ended. */
  readonly gone: Promise<void>;
}

/** Replacing a file from outside removes the mount on it, so the key holds inodes and times as well as paths. */
function identityOf(path: string): unknown {
  const entry = entryAt(path);
  return [entry?.ino, entry?.isDirectory() ? entry.birthtimeMs : entry?.ctimeMs];
}

export class JailPool {
  readonly #setup: HelperSetup;
  readonly #loopback: LoopbackBridge;
  readonly #tmp: TmpView;
  readonly #idle = new Map<Jail, NodeJS.Timeout>();
  readonly #closing = new Set<Promise<void>>();
  #burst = { commands: 0, at: 0 };

  constructor(setup: HelperSetup, loopback: LoopbackBridge) {
    this.#setup = setup;
    this.#loopback = loopback;
    this.#tmp = new TmpView(setup.scratch);
  }

  async take(command: Launch, layout: Layout, dial: Dial): Promise<{ jail: Jail; plan: MountPlan }> {
    const { cwd, env, tty, splitsStreams } = command;
    const at = performance.now();
    this.#burst = { commands: at - this.#burst.at < BURST.gapMs ? this.#burst.commands + 1 : 1, at };
    const plan = planMounts(layout, this.#setup.scratch, this.#tmp);
    const places = [cwd, ...plan.mounts.map(({ path }) => path)];
    const key = JSON.stringify([plan.mounts, places.map(identityOf), cwd, env, tty, splitsStreams]);

    const jail = [...this.#idle.keys()].find((candidate) => candidate.key === key);
    if (!jail) {
      void this.closeIdle();
      return { jail: await this.#open(command, layout, plan, { key, dial }), plan };
    }
    this.#removeFromIdle(jail);
    return { jail: Object.assign(jail, { dial }), plan };
  }

  /** Offers for reuse a jail whose command left nothing behind. Returns whether it was kept. */
  keep(jail: Jail): boolean {
    this.#burst.at = performance.now();
    if (this.#burst.commands < BURST.commands) return false;
    this.#idle.set(
      jail,
      setTimeout(() => this.#close(jail), BURST.gapMs),
    );
    return true;
  }

  async closeIdle(): Promise<void> {
    for (const jail of this.#idle.keys()) this.#close(jail);
    await Promise.all(this.#closing);
  }

  #removeFromIdle(jail: Jail): void {
    clearTimeout(this.#idle.get(jail));
    this.#idle.delete(jail);
  }

  #close(jail: Jail): void {
    this.#removeFromIdle(jail);
    void jail.shell.finish();
    const overdue = setTimeout(() => void jail.shell.stop(), CLOSE_MS);
    const closed = jail.gone.then(() => {
      clearTimeout(overdue);
      this.#closing.delete(closed);
    });
    this.#closing.add(closed);
  }

  async #open(command: Launch, layout: Layout, plan: MountPlan, use: Pick<Jail, "key" | "dial">): Promise<Jail> {
    const { scratch, binDir, bwrap } = this.#setup;
    let proxy: Proxy | undefined;
    const cleanUp = (): void => proxy?.close();
    try {
      proxy = await this.#loopback.openProxy((target) => use.dial(target));
      const options = { layout, temp: scratch.temp, proxy: `${PROXY_HOST}:${proxy.port}`, direct: DIRECT_HOSTS };
      const confiner = bubblewrap(bwrap, plan.mounts, command.cwd, confinedEnvironment(command.env, options));
      const opening = ParentShell.open(command, binDir, confiner);
      confiner.dispose();
      const shell = await opening;
      const jail = Object.assign(use, { shell, gone: shell.tree.gone.then(cleanUp) });
      void jail.gone.then(() => this.#removeFromIdle(jail));
      return jail;
    } catch (error) {
      cleanUp();
      throw error;
    }
  }
}
