// Runs in a thread's helper: starts each command in a room, and tells the owner what becomes of it.
import type { Socket } from "node:net";
import { putRight } from "../aftermath.ts";
import type { Launch } from "../launch/launcher.ts";
import { type Layout, type Permissions, planLayout } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import { notice } from "../network/dial.ts";
import { ignore, splice } from "../network/sockets.ts";
import type { Call, OwnerCalls, Setup } from "./channel.ts";
import { Loopback } from "./loopback.ts";
import { type Room, Rooms } from "./rooms.ts";
import { findCaller } from "./socket-table.ts";

/** Most rooms are gone by then, and the exit is reported with the workspace tidy again. */
const SETTLE_MS = 100;

function settlesSoon(event: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SETTLE_MS, false);
    void event.then(() => resolve(true)).then(() => clearTimeout(timer));
  });
}

export class Commands {
  readonly #setup: Setup;
  readonly #owner: Call<OwnerCalls>;
  readonly #loopback: Loopback;
  readonly #rooms: Rooms;
  readonly #running = new Map<number, Room>();
  readonly #stopping = new WeakSet<Room>();
  readonly #starting = new Set<Promise<void>>();
  readonly #followed = new Set<Promise<void>>();

  constructor(setup: Setup, owner: Call<OwnerCalls>) {
    this.#setup = setup;
    this.#owner = owner;
    this.#loopback = new Loopback({
      knocked: (endpoint, socket) => void this.#letOut(endpoint, socket).catch(() => socket.destroy()),
      offer: (endpoints) => owner("offer", { endpoints }),
    });
    this.#rooms = new Rooms(setup, this.#loopback);
  }

  launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    return track(this.#launch(id, command, permissions), this.#starting);
  }

  write(id: number, text: string): void {
    this.#running.get(id)?.wrapper.write(text);
  }

  async stop(id: number): Promise<void> {
    const room = this.#running.get(id);
    if (room) this.#stopping.add(room);
    await room?.wrapper.stop();
  }

  async stopAll(): Promise<void> {
    await Promise.allSettled(this.#starting);
    await Promise.all([...[...this.#running.keys()].map((id) => this.stop(id)), ...this.#followed]);
    await this.#rooms.closeWaiting();
  }

  async #launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const { boundaries, scratch } = this.#setup;
    const doors = this.#loopback.beforeLaunch();
    const layout = planLayout(boundaries, permissions, command.cwd, scratch.temp);
    // A waiting room may hold a placeholder where the repository is to be.
    if (layout.unborn.length > 0) await this.#rooms.closeWaiting();
    const room = await this.#rooms.take(command, layout, (target) => this.#owner("dial", { id, target }));
    await doors;
    this.#running.set(id, room);
    void track(this.#follow(id, command, room, layout), this.#followed);
  }

  /** A server may have just printed its address, so its port is opened before anyone can read that. */
  async #report(id: number, text: string): Promise<void> {
    await this.#loopback.catchUp();
    await this.#owner("output", { id, text }).catch(ignore);
  }

  async #follow(id: number, command: Launch, room: Room, layout: Layout): Promise<void> {
    const { code, clean } = await room.wrapper.run(command, (text) => this.#report(id, text));
    const kept = clean && !command.tty && !this.#stopping.has(room) && this.#rooms.keep(room);
    if (kept) this.#running.delete(id);
    else void room.wrapper.finish();
    const over = kept || (await settlesSoon(room.gone));

    await this.#loopback.catchUp();
    for (const text of putRight(layout)) await this.#report(id, notice(text));
    this.#owner("exited", { id, code }).catch(ignore);
    if (!over) {
      await room.gone;
      putRight(layout);
      await this.#loopback.catchUp();
    }
    this.#running.delete(id);
    this.#owner("gone", { id }).catch(ignore);
  }

  /** Asks for an outside port in the name of the command that connected, or else of the newest. */
  async #letOut({ host, port }: Endpoint, client: Socket): Promise<void> {
    const rooms = [...this.#running.values()];
    const leaders = rooms.map(({ wrapper }) => wrapper.tree.leader);
    const leader = rooms.length > 1 ? await findCaller(client.remotePort ?? 0, port, leaders) : undefined;
    const dialled = await rooms.at(leaders.indexOf(leader ?? 0))?.dial({ host, port, protocol: "http" });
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
