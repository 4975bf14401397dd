// Runs in a thread's helper process: starts each command in a jail, and reports its output and exit to the owner.
import type { Socket } from "node:net";
import type { Launch } from "../launch/launcher.ts";
import { type Layout, type Permissions, planLayout } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import { notice } from "../network/dial.ts";
import { ignore, splice } from "../network/sockets.ts";
import { quarantineTampering } from "../quarantine.ts";
import type { Rpc, OwnerCalls, HelperSetup } from "./channel.ts";
import { type Jail, JailPool } from "./jail-pool.ts";
import { LoopbackBridge } from "./loopback-bridge.ts";
import { findCaller } from "./socket-table.ts";

/** How long an exit waits for its jail to end, so that the placeholders are usually gone when it is reported. */
const SETTLE_MS = 100;

function settlesSoon(event: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SETTLE_MS, false);
    void event.then(() => resolve(true)).then(() => clearTimeout(timer));
  });
}

export class CommandRunner {
  readonly #setup: HelperSetup;
  readonly #owner: Rpc<OwnerCalls>;
  readonly #loopback: LoopbackBridge;
  readonly #jails: JailPool;
  readonly #running = new Map<number, Jail>();
  readonly #stopping = new WeakSet<Jail>();
  readonly #starting = new Set<Promise<void>>();
  readonly #followed = new Set<Promise<void>>();

  constructor(setup: HelperSetup, owner: Rpc<OwnerCalls>) {
    this.#setup = setup;
    this.#owner = owner;
    this.#loopback = new LoopbackBridge({
      connectedOut: (endpoint, socket) => void this.#forwardOut(endpoint, socket).catch(() => socket.destroy()),
      publish: (endpoints) => owner("publish", { endpoints }),
    });
    this.#jails = new JailPool(setup, this.#loopback);
  }

  launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    return track(this.#launch(id, command, permissions), this.#starting);
  }

  write(id: number, text: string): void {
    this.#running.get(id)?.shell.write(text);
  }

  async stop(id: number): Promise<void> {
    const jail = this.#running.get(id);
    if (jail) this.#stopping.add(jail);
    await jail?.shell.stop();
  }

  async stopAll(): Promise<void> {
    await Promise.allSettled(this.#starting);
    await Promise.all([...[...this.#running.keys()].map((id) => this.stop(id)), ...this.#followed]);
    await this.#jails.closeIdle();
  }

  async #launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const { boundaries, scratch } = this.#setup;
    const forwarding = this.#loopback.forwardOutsideServers();
    const layout = planLayout(boundaries, permissions, command.cwd, scratch.temp);
    // An idle jail may hold a placeholder where the new repository will be.
    if (layout.newGitFolders.length > 0) await this.#jails.closeIdle();
    const jail = await this.#jails.take(command, layout, (target) => this.#owner("dial", { id, target }));
    await forwarding;
    this.#running.set(id, jail);
    void track(this.#follow(id, command, jail, layout), this.#followed);
  }

  /** A server may have just printed its address, so its port is published before anyone can read the output. */
  async #report(id: number, text: string): Promise<void> {
    await this.#loopback.publishServers();
    await this.#owner("output", { id, text }).catch(ignore);
  }

  async #follow(id: number, command: Launch, jail: Jail, layout: Layout): Promise<void> {
    const { code, clean } = await jail.shell.run(command, (text) => this.#report(id, text));
    const kept = clean && !command.tty && !this.#stopping.has(jail) && this.#jails.keep(jail);
    if (kept) this.#running.delete(id);
    else void jail.shell.finish();
    const over = kept || (await settlesSoon(jail.gone));

    await this.#loopback.publishServers();
    for (const text of quarantineTampering(layout)) await this.#report(id, notice(text));
    this.#owner("exited", { id, code }).catch(ignore);
    if (!over) {
      await jail.gone;
      quarantineTampering(layout);
      await this.#loopback.publishServers();
    }
    this.#running.delete(id);
    this.#owner("gone", { id }).catch(ignore);
  }

  /** Asks for an outside port on behalf of the command that connected, or else the newest, and forwards to it. */
  async #forwardOut({ host, port }: Endpoint, client: Socket): Promise<void> {
    const jails = [...this.#running.values()];
    const leaders = jails.map(({ shell }) => shell.tree.leader);
    const leader = jails.length > 1 ? await findCaller(client.remotePort ?? 0, port, leaders) : undefined;
    const dialled = await jails.at(leaders.indexOf(leader ?? 0))?.dial({ host, port, protocol: "http" });
    if (dialled?.socket) splice(client, dialled.socket);
    else client.resetAndDestroy();
  }
}

/** Keeps the work in `pending` until it has settled. */
function track(work: Promise<void>, pending: Set<Promise<void>>): Promise<void> {
  const tracked = work.finally(() => pending.delete(tracked));
  pending.add(tracked);
  return tracked;
}
