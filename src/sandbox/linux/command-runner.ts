// Runs in a thread's helper process: starts each command in a jail, and reports its output and exit to the owner.
import type { Socket } from "node:net";
import type { Launch, Stream } from "../launch/launcher.ts";
import { type Layout, type Permissions, planLayout } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import { notice } from "../network/dial.ts";
import { ignore, splice } from "../network/sockets.ts";
import { quarantineTampering } from "../quarantine.ts";
import type { Rpc, OwnerCalls, HelperSetup } from "./channel.ts";
import { type Jail, JailPool } from "./jail-pool.ts";
import { LoopbackBridge } from "./loopback-bridge.ts";
import { findCaller } from "./socket-table.ts";

/** How long an exit waits for its jail to end. */
const SETTLE_MS = 100;

function settlesSoon(event: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, SETTLE_MS, false);
    void event.then(() => resolve(true)).then(() => clearTimeout(timer));
  });
}

export interface CommandRunner {
  launch(id: number, command: Launch, permissions: Permissions): Promise<void>;
  write(id: number, text: string): void;
  stop(id: number): Promise<void>;
  stopAll(): Promise<void>;
}

export function commandRunner(setup: HelperSetup, owner: Rpc<OwnerCalls>): CommandRunner {
  const running = new Map<number, Jail>();
  const stopping = new WeakSet<Jail>();
  const starting = new Set<Promise<void>>();
  const followed = new Set<Promise<void>>();
  const loopback = new LoopbackBridge({
    connectedOut: (endpoint, socket) => void forwardOut(endpoint, socket).catch(() => socket.destroy()),
    publish: (endpoints) => owner("publish", { endpoints }),
  });
  const jails = new JailPool(setup, loopback);

  async function stop(id: number): Promise<void> {
    const jail = running.get(id);
    if (jail) stopping.add(jail);
    await jail?.shell.stop();
  }

  async function stopAll(): Promise<void> {
    await Promise.allSettled(starting);
    await Promise.all([...[...running.keys()].map((id) => stop(id)), ...followed]);
    await jails.closeIdle();
  }

  async function launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const forwarding = loopback.forwardOutsideServers();
    const layout = planLayout(setup.boundaries, permissions, command.cwd, setup.scratch.temp, command.env);
    const { jail, plan } = await jails.take(command, layout, (target) => owner("dial", { id, target }));
    const reserving = owner("reserve", { id, names: plan.names });
    await Promise.all([forwarding, reserving]).catch(async (error: unknown) => {
      await jail.shell.stop();
      throw error;
    });
    running.set(id, jail);
    void track(follow(id, command, jail, layout), followed);
  }

  /** A server may have just printed its address, so its port is published before anyone can read the output. */
  async function report(id: number, text: string, stream?: Stream): Promise<void> {
    await loopback.publishServers();
    await owner("output", { id, text, stream }).catch(ignore);
  }

  async function follow(id: number, command: Launch, jail: Jail, layout: Layout): Promise<void> {
    const { code, clean } = await jail.shell.run(command, (text, stream) => report(id, text, stream));
    const kept = clean && !command.tty && !stopping.has(jail) && jails.keep(jail);
    if (kept) running.delete(id);
    else void jail.shell.finish();
    const over = kept || (await settlesSoon(jail.gone));

    await loopback.publishServers();
    for (const text of quarantineTampering(layout)) await report(id, notice(text));
    owner("exited", { id, code }).catch(ignore);
    if (!over) {
      await jail.gone;
      quarantineTampering(layout);
      await loopback.publishServers();
    }
    running.delete(id);
    owner("gone", { id }).catch(ignore);
  }

  /** Asks for an outside port on behalf of the command that connected, or else the newest, and forwards to it. */
  async function forwardOut({ host, port }: Endpoint, client: Socket): Promise<void> {
    const active = [...running.values()];
    const leaders = active.map(({ shell }) => shell.tree.leader);
    const leader = active.length > 1 ? await findCaller(client.remotePort ?? 0, port, leaders) : undefined;
    const dialled = await active.at(leaders.indexOf(leader ?? 0))?.dial({ host, port, protocol: "http" });
    if (dialled?.socket) splice(client, dialled.socket);
    else client.resetAndDestroy();
  }

  return {
    launch: (id, command, permissions) => track(launch(id, command, permissions), starting),
    write: (id, text) => running.get(id)?.shell.write(text),
    stop,
    stopAll,
  };
}

/** Keeps the work in `pending` until it has settled. */
function track(work: Promise<void>, pending: Set<Promise<void>>): Promise<void> {
  const tracked = work.finally(() => pending.delete(tracked));
  pending.add(tracked);
  return tracked;
}
