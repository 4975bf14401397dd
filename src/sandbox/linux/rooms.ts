// A room is one bubblewrap sandbox. Setting it up is most of what a command costs, so in a burst of commands, such as
// a cell's loop, the next may have it, if that would get the very same mounts and the last left no process behind.
import { homedir } from "node:os";
import { entryAt } from "../../os/files.ts";
import { confinedEnvironment } from "../environment.ts";
import type { Launch } from "../launch/launcher.ts";
import { Wrapper } from "../launch/wrapper.ts";
import type { Layout } from "../layout.ts";
import type { Dial } from "../network/dial.ts";
import type { Proxy } from "../network/proxy.ts";
import { findGitFolder } from "../repositories.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { Setup } from "./channel.ts";
import { type Loopback, PROXY_HOST } from "./loopback.ts";
import { type MountPlan, planMounts, TmpView } from "./mounts.ts";

/** A waiting room keeps its placeholders in the workspace, so it waits briefly, and only once a burst is under way. */
const BURST = { commands: 4, gapMs: 100 };
const CLOSE_MS = 1000;
const DIRECT_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0";

export interface Room {
  readonly wrapper: Wrapper;
  /** Everything that its confinement depends on. */
  readonly key: string;
  /** Of the command that has it now. */
  dial: Dial;
  /** Resolves when its processes have ended and its placeholders are released. */
  readonly gone: Promise<void>;
}

/** Replacing a file from outside lifts the mount on it, so a path alone does not identify one. */
function identityOf(path: string): unknown {
  const entry = entryAt(path);
  return [entry?.ino, entry?.isDirectory() ? entry.birthtimeMs : entry?.ctimeMs];
}

export class Rooms {
  readonly #setup: Setup;
  readonly #loopback: Loopback;
  readonly #tmp: TmpView;
  readonly #waiting = new Map<Room, NodeJS.Timeout>();
  readonly #closing = new Set<Promise<void>>();
  #burst = { commands: 0, at: 0 };

  constructor(setup: Setup, loopback: Loopback) {
    this.#setup = setup;
    this.#loopback = loopback;
    this.#tmp = new TmpView(setup.scratch);
  }

  async take(command: Launch, layout: Layout, dial: Dial): Promise<Room> {
    const { cwd, env, tty } = command;
    const at = performance.now();
    this.#burst = { commands: at - this.#burst.at < BURST.gapMs ? this.#burst.commands + 1 : 1, at };
    this.#tmp.show([cwd, homedir(), findGitFolder(cwd) ?? cwd, ...(env.PATH?.split(":") ?? [])]);
    this.#tmp.showNamedIn(command.args.join(" "));
    const plan = planMounts(layout.rules, this.#setup.scratch, this.#tmp);
    const places = [cwd, ...plan.mounts.map(({ path }) => path)];
    const key = JSON.stringify([plan.mounts, places.map(identityOf), cwd, env, tty]);

    const room = [...this.#waiting.keys()].find((candidate) => candidate.key === key);
    if (!room) {
      void this.closeWaiting();
      return this.#open(command, layout, plan, { key, dial });
    }
    this.#stopWaiting(room);
    plan.release();
    return Object.assign(room, { dial });
  }

  /** Offers a room whose command left nothing behind. Whether it was kept. */
  keep(room: Room): boolean {
    this.#burst.at = performance.now();
    if (this.#burst.commands < BURST.commands) return false;
    this.#waiting.set(
      room,
      setTimeout(() => this.#close(room), BURST.gapMs),
    );
    return true;
  }

  async closeWaiting(): Promise<void> {
    for (const room of this.#waiting.keys()) this.#close(room);
    await Promise.all(this.#closing);
  }

  #stopWaiting(room: Room): void {
    clearTimeout(this.#waiting.get(room));
    this.#waiting.delete(room);
  }

  #close(room: Room): void {
    this.#stopWaiting(room);
    void room.wrapper.finish();
    const overdue = setTimeout(() => void room.wrapper.stop(), CLOSE_MS);
    const closed = room.gone.then(() => {
      clearTimeout(overdue);
      this.#closing.delete(closed);
    });
    this.#closing.add(closed);
  }

  async #open(command: Launch, layout: Layout, plan: MountPlan, use: Pick<Room, "key" | "dial">): Promise<Room> {
    const { scratch, binDir, bwrap } = this.#setup;
    let proxy: Proxy | undefined;
    const tidy = (): void => {
      proxy?.close();
      plan.release();
    };
    try {
      proxy = await this.#loopback.openProxy((target) => use.dial(target));
      const surroundings = { layout, temp: scratch.temp, proxy: `${PROXY_HOST}:${proxy.port}`, direct: DIRECT_HOSTS };
      const confiner = bubblewrap(bwrap, plan.mounts, command.cwd, confinedEnvironment(command.env, surroundings));
      const opening = Wrapper.open(command, binDir, confiner);
      confiner.dispose();
      const wrapper = await opening;
      const room = Object.assign(use, { wrapper, gone: wrapper.tree.gone.then(tidy) });
      void room.gone.then(() => this.#stopWaiting(room));
      return room;
    } catch (error) {
      tidy();
      throw error;
    }
  }
}
