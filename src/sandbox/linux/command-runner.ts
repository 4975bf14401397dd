// Runs in a sandbox's helper process: starts each command in a jail, and reports its output and exit to the owner.
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { ignore } from "../../base/errors.ts";
import { PendingWork } from "../../base/pending-work.ts";
import type { Launch, Stream } from "../launch/launcher.ts";
import type { Permissions } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import { type Dial, notice } from "../network/dial.ts";
import { splice } from "../network/sockets.ts";
import { TamperCheck } from "../quarantine.ts";
import type { HelperSetup, OwnerCalls, Rpc } from "./channel.ts";
import { JailPool, type PooledJail } from "./jail-pool.ts";
import { LoopbackBridge } from "./loopback-bridge.ts";
import { Plans } from "./plans.ts";
import type { ProcessNamespace } from "./process-namespace.ts";
import { socketBetween } from "./socket-table.ts";

/** Children may end a moment after their shell. Only those that outlast it by this long count as left running. */
const SETTLE_MS = 100;

export class CommandRunner {
  readonly loopback: LoopbackBridge;
  readonly #owner: Rpc<OwnerCalls>;
  readonly #namespace: ProcessNamespace;
  readonly #plans: Plans;
  readonly #jails: JailPool;
  readonly #running = new Map<number, PooledJail>();
  readonly #stopping = new WeakSet<PooledJail>();
  readonly #checks = new Set<TamperCheck>();
  readonly #starting = new PendingWork();
  readonly #followed = new PendingWork();

  constructor(setup: HelperSetup, namespace: ProcessNamespace, owner: Rpc<OwnerCalls>) {
    this.#owner = owner;
    this.#namespace = namespace;
    this.#plans = new Plans(setup);
    this.loopback = new LoopbackBridge({
      connectedOut: (endpoint, socket) => void this.#forwardOut(endpoint, socket).catch(() => socket.destroy()),
      publish: (endpoints) => owner("publish", { endpoints }),
    });
    this.#jails = new JailPool(setup, namespace, this.loopback);
  }

  /** Leaves an idle jail that suits this command. */
  prepare(command: Launch, permissions: Permissions): Promise<void> {
    const open = async (): Promise<void> => {
      const plan = await this.#plans.planFor(command, permissions);
      const refuse: Dial = () => Promise.resolve({ status: 403, why: "No command runs." });
      this.#jails.keep(await this.#jails.take(command, plan, refuse));
    };
    return this.#starting.add(open());
  }

  launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    return this.#starting.add(this.#launch(id, command, permissions));
  }

  async write(id: number, text: string): Promise<void> {
    // The input may name a server that has just begun to listen outside.
    await this.loopback.forwardOutsideServers();
    this.#running.get(id)?.jail.write(text);
  }

  async stop(id: number): Promise<void> {
    const pooled = this.#running.get(id);
    if (pooled) this.#stopping.add(pooled);
    await pooled?.jail.stop();
  }

  /** Resolves once every command's end has been reported. */
  async stopAll(): Promise<void> {
    await this.#starting.settled();
    await Promise.all([...[...this.#running.keys()].map((id) => this.stop(id)), this.#followed.settled()]);
  }

  async #launch(id: number, command: Launch, permissions: Permissions): Promise<void> {
    const forwarding = this.loopback.forwardOutsideServers();
    const plan = await this.#plans.planFor(command, permissions);
    await this.#owner("reserve", { id, names: plan.names });
    for (const check of this.#checks) check.excuse(plan.layout.unguarded);
    const check = new TamperCheck(plan.layout);
    const pooled = await this.#jails.take(command, plan, (target) => this.#owner("dial", { id, target }));
    await forwarding;
    this.#running.set(id, pooled);
    void this.#followed.add(this.#follow(id, command, pooled, check));
  }

  async #follow(id: number, command: Launch, pooled: PooledJail, check: TamperCheck): Promise<void> {
    const { jail } = pooled;
    this.#checks.add(check);
    const startedAt = Date.now();
    const stopPolling = this.loopback.poll();
    // A server may have just printed its address, so its port is published before anyone can read the output.
    const report = async (text: string, stream?: Stream): Promise<void> => {
      await this.loopback.publishServers();
      await this.#owner("output", { id, text, stream }).catch(ignore);
    };
    const tidyUp = async (): Promise<void> => {
      await this.loopback.publishServers();
      for (const text of check.run()) await report(notice(text));
    };

    const code = await jail.run(command, report);
    const isKept = !command.tty && !command.takesInput && !this.#stopping.has(pooled) && jail.isEmpty;
    if (isKept) {
      this.#running.delete(id);
      this.#jails.keep(pooled);
    }
    const closed = isKept ? undefined : jail.outlast(report).then(() => pooled.close());
    if (closed) await Promise.race([closed, sleep(SETTLE_MS)]);
    const lingers = !isKept && !this.#stopping.has(pooled) && !jail.isEmpty;

    await tidyUp();
    const endedAt = Date.now();
    const exit = await this.#owner("exited", { id, code, lingers, isGone: isKept }).catch(ignore);
    if (exit?.wasAwaited) this.#plans.noteRun(startedAt, endedAt);
    if (closed) await closed.then(tidyUp);
    stopPolling();
    this.#checks.delete(check);
    this.#running.delete(id);
    if (!isKept) this.#owner("gone", { id }).catch(ignore);
  }

  /** Asks for an outside port on behalf of the command that connected, or else the newest, and forwards to it. */
  async #forwardOut({ host, port }: Endpoint, client: Socket): Promise<void> {
    const active = [...this.#running.values()];
    const inode = active.length > 1 ? await socketBetween(client.remotePort ?? 0, port) : undefined;
    const user = inode && this.#namespace.userWithSocket(inode);
    const caller = active.find(({ jail }) => jail.user === user) ?? active.at(-1);
    const dialled = await caller?.dial({ host, port, protocol: "http" });
    if (dialled?.socket) splice(client, dialled.socket);
    else client.resetAndDestroy();
  }
}
