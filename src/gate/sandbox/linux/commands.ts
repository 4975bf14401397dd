// Runs in a thread's helper: starts each command under bubblewrap, and tells the owner what becomes of it.
import type { Socket } from "node:net";
import { homedir } from "node:os";
import type { Launch } from "../../../tools/shell/launcher.ts";
import { type PosixProcess, startPosix } from "../../../tools/shell/start-posix.ts";
import { confinedEnvironment } from "../environment.ts";
import { type Layout, type Permissions, planLayout } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import { type Dial, notice } from "../network/dial.ts";
import { ignore, splice } from "../network/sockets.ts";
import { disarm } from "../new-repository.ts";
import { findGitFolder } from "../repositories.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { Call, OwnerCalls, Setup } from "./channel.ts";
import { Loopback, PROXY_HOST } from "./loopback.ts";
import { planMounts, TmpView } from "./mounts.ts";
import { findCaller } from "./socket-table.ts";

/** Most commands are gone by then, and their exit is reported with the workspace tidy again. */
const SETTLE_MS = 100;
const DIRECT_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0";

export class Commands {
  readonly #setup: Setup;
  readonly #owner: Call<OwnerCalls>;
  readonly #tmp: TmpView;
  readonly #loopback: Loopback;
  readonly #running = new Map<number, { process: PosixProcess; over: Promise<void> }>();
  readonly #starting = new Set<Promise<void>>();

  constructor(setup: Setup, owner: Call<OwnerCalls>) {
    this.#setup = setup;
    this.#owner = owner;
    this.#tmp = new TmpView(setup.scratch);
    this.#loopback = new Loopback({
      knocked: (endpoint, socket) => void this.#letOut(endpoint, socket).catch(() => socket.destroy()),
      offer: (endpoints) => owner("offer", { endpoints }),
    });
  }

  launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const start = this.#launch(id, command, permissions).finally(() => this.#starting.delete(start));
    this.#starting.add(start);
    return start;
  }

  write(id: number, text: string): void {
    this.#running.get(id)?.process.write(text);
  }

  async stop(id: number): Promise<void> {
    const running = this.#running.get(id);
    await running?.process.stop();
    await running?.over;
  }

  async stopAll(): Promise<void> {
    await Promise.allSettled(this.#starting);
    await Promise.all([...this.#running.keys()].map((id) => this.stop(id)));
  }

  #dialFor(id: number): Dial {
    return (target) => this.#owner("dial", { id, target });
  }

  async #launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const { boundaries, scratch, binDir, bwrap } = this.#setup;
    const { cwd } = command;
    const undo: (() => void)[] = [];
    const tidy = (): void => undo.forEach((step) => step());
    try {
      const proxy = await this.#loopback.openProxy(this.#dialFor(id));
      undo.push(() => proxy.close());
      const ready = this.#loopback.beforeLaunch();
      const layout = planLayout(boundaries, permissions, cwd, scratch.temp);
      this.#tmp.show([cwd, homedir(), findGitFolder(cwd) ?? cwd, ...(command.env.PATH?.split(":") ?? [])]);
      this.#tmp.showNamedIn(command.args.join(" "));
      const plan = planMounts(layout.rules, scratch, this.#tmp);
      undo.push(() => plan.release());
      const surroundings = { layout, temp: scratch.temp, proxy: `${PROXY_HOST}:${proxy.port}`, direct: DIRECT_HOSTS };
      const confinement = bubblewrap(bwrap, plan.mounts, cwd, confinedEnvironment(command.env, surroundings));
      const starting = startPosix(command, (text) => this.#report(id, text), binDir, { ...confinement, ready });
      confinement.dispose();
      const process = await starting;
      this.#running.set(id, { process, over: this.#follow(id, process, layout, tidy) });
    } catch (error) {
      tidy();
      throw error;
    }
  }

  /** A server may have just printed its address, so its port is opened before anyone can read that. */
  async #report(id: number, text: string): Promise<void> {
    await this.#loopback.catchUp();
    await this.#owner("output", { id, text }).catch(ignore);
  }

  async #follow(id: number, process: PosixProcess, { unborn }: Layout, tidy: () => void): Promise<void> {
    const code = await process.exited;
    const { promise: settled, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, SETTLE_MS, false);
    void process.gone.then(() => resolve(true));
    const alreadyGone = await settled;
    clearTimeout(timer);

    if (alreadyGone) tidy();
    await this.#loopback.catchUp();
    for (const text of unborn.flatMap(disarm)) await this.#report(id, notice(text));
    this.#owner("exited", { id, code }).catch(ignore);
    if (!alreadyGone) {
      await process.gone;
      tidy();
      unborn.forEach(disarm);
      await this.#loopback.catchUp();
    }
    this.#running.delete(id);
    this.#owner("gone", { id }).catch(ignore);
  }

  /** Asks for an outside port in the name of the command that connected, or else of the newest. */
  async #letOut({ host, port }: Endpoint, client: Socket): Promise<void> {
    await Promise.allSettled(this.#starting);
    const ids = new Map([...this.#running].map(([id, { process }]) => [process.leader, id]));
    const leader = ids.size > 1 ? await findCaller(client.remotePort ?? 0, port, [...ids.keys()]) : undefined;
    const id = ids.get(leader ?? 0) ?? [...ids.values()].at(-1) ?? 0;
    const { socket } = await this.#dialFor(id)({ host, port, protocol: "http" });
    if (socket) splice(client, socket);
    else client.resetAndDestroy();
  }
}
