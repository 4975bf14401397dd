import { abortable } from "../../base/abortable.ts";
import { CodeModeError } from "../../base/errors.ts";
import type { Gate } from "../../gate/gate.ts";
import type { SessionStatus } from "../../protocol/app/thread.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { ThreadCatalog } from "../catalog/tool-registry.ts";
import type { HostLink } from "../hosts/link.ts";
import type { Lease, Tenant } from "../hosts/tenancy.ts";
import { cellIdOf, generationOf } from "./cell-id.ts";
import { Cell, type CellRequest } from "./cell.ts";
import { type GenerationPorts, Generations } from "./generations.ts";

/** How many ended cells keep their result for a `wait` that has not come yet. */
const MAX_UNREAD_CELLS = 32;
/** A link that keeps breaking while the store is on its way is given up on. */
const MAX_OPEN_ATTEMPTS = 5;

export interface SessionPorts extends GenerationPorts {
  link: HostLink;
  catalog: ThreadCatalog;
  gate: Gate;
  /** Tells the model, with its next request, of a result that no `wait` can fetch any more. */
  reportUnread(cell: Cell): Promise<void>;
}

/** One session on the host, and the cells that have run in it and may still be asked for. */
interface OpenSession {
  lease: Lease;
  /** The host is shutting down. */
  isLeaving(): boolean;
  cells: Map<CellId, Cell>;
  lastSerial: number;
}

/** A thread's session, across all its generations and whatever the transport. */
export class CellSession {
  readonly #ports: SessionPorts;
  readonly #generations: Generations;
  readonly #stopFollowingLink: () => void;
  #current: OpenSession | undefined;
  #opening: Promise<OpenSession> | undefined;
  #replacing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(status: SessionStatus, ports: SessionPorts) {
    this.#ports = ports;
    this.#generations = new Generations(status, ports);
    this.#generations.showHost(ports.link.status);
    this.#stopFollowingLink = ports.link.onChange(() => this.#generations.showHost(ports.link.status));
  }

  get isOpen(): boolean {
    return this.#current !== undefined || this.#opening !== undefined;
  }

  /** The cells that are running, or whose result nobody has taken. */
  unread(): Cell[] {
    return [...(this.#current?.cells.values() ?? [])];
  }

  running(): Cell[] {
    return this.unread().filter((cell) => cell.running);
  }

  /** Resolves once the model and the person have been told all about any session that was lost. */
  settled(): Promise<void> {
    return this.#replacing;
  }

  /** For a thread read from disk: the session of its last cells ended with the process that held it. */
  replaceEarlierSession(): string {
    return this.#generations.advance();
  }

  /** Rejects with `host_unavailable` if there is no host to run it on. */
  async start(request: CellRequest, signal: AbortSignal): Promise<Cell> {
    await Promise.all([this.#ports.gate.learnSecrets(), this.#ports.catalog.prepare(signal, request.source)]);
    let session = this.#current;
    while (!session || session !== this.#current) {
      this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
      session = await abortable(this.#opening, signal);
    }
    signal.throwIfAborted();

    const { store, catalog, gate, events } = this.#ports;
    const generation = this.#generations.current;
    const cellId = cellIdOf(generation, ++session.lastSerial);
    const ports = {
      host: session.lease.session,
      catalog: catalog.current(),
      gate,
      events,
      commitsSaved: () => store.saved(),
    };
    const cell = new Cell(cellId, generation, request, ports);
    const ended = [...session.cells.values()].filter((each) => !each.running);
    for (const old of ended.slice(0, -MAX_UNREAD_CELLS)) this.forget(old);
    session.cells.set(cellId, cell);
    cell.start();
    void cell.ended.then(() => this.#leaveIfAsked());
    return cell;
  }

  /** A cell that is running, or whose result nobody has taken. */
  find(cellId: string): Cell {
    const cell = this.#current?.cells.get(cellId as CellId);
    if (cell) return cell;
    this.refuseIfStale(cellId);
    throw new CodeModeError(
      "not_found",
      `Cell ${cellId} was not found: it never existed, or it has ended and its result was already given.`,
    );
  }

  refuseIfStale(cellId: string): void {
    const [generation, current] = [generationOf(cellId), this.#generations.current];
    if (generation !== undefined && generation < current) {
      throw new CodeModeError(
        "stale_generation",
        `Cell ${cellId} belongs to a stale generation: generation ${generation} has ended, and cells now run in ` +
          `generation ${current}. Tool calls it finished were not undone; check their effects, then run the ` +
          "remaining work in a new cell.",
      );
    }
  }

  /** Drops an ended cell whose result has been taken. */
  forget(cell: Cell): void {
    this.#current?.cells.delete(cell.item.cellId);
  }

  /** Ends the session for good. Running cells are recorded as lost to `cause`. */
  async close(cause: string): Promise<void> {
    const session = this.#current;
    this.#closed = true;
    this.#current = undefined;
    this.#stopFollowingLink();
    session?.lease.release();
    await Promise.all([this.#replacing, session && this.#endCells(session, cause)]);
  }

  async #open(): Promise<OpenSession> {
    await this.#replacing;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#openOnce();
      } catch (error) {
        if (!(error instanceof CodeModeError && error.code === "host_lost")) throw error;
        // No cell has run yet, so trying again repeats nothing.
        if (attempt === MAX_OPEN_ATTEMPTS) throw new CodeModeError("host_unavailable", error.message);
      }
    }
  }

  async #openOnce(): Promise<OpenSession> {
    const { store, link } = this.#ports;
    const cells = new Map<CellId, Cell>();
    const isCurrent = (): boolean => this.#current?.cells === cells;
    let lostEarly: CodeModeError | undefined;
    let leaving = false;

    const tenant: Tenant = {
      called: (call) => cells.get(call.cellId)?.calls.take(call),
      notified: (cellId, text) => cells.get(cellId)?.print([{ type: "text", text }]),
      committed: (cellId, writes) =>
        isCurrent() && cells.get(cellId)?.claimCommit() ? store.commit(cellId, writes) : undefined,
      lost: (cause) => (isCurrent() ? this.#lost(cause) : void (lostEarly = cause)),
      askedToLeave: () => {
        leaving = true;
        if (isCurrent()) this.#leaveIfAsked();
      },
    };
    const lease = await link.lease(tenant);
    try {
      if (lease.reportsStore) for await (const values of store.values()) await lease.session.restore(values);
      if (lostEarly) throw lostEarly;
      if (this.#closed) throw new CodeModeError("cancelled", "The thread was closed.");
    } catch (error) {
      lease.release();
      throw error;
    }
    this.#generations.opening(lease.reportsStore);
    return (this.#current = { lease, cells, lastSerial: 0, isLeaving: () => leaving });
  }

  /** A session moves only between cells, so that a host's restart loses none. */
  #leaveIfAsked(): void {
    const session = this.#current;
    if (!session?.isLeaving() || this.running().length > 0) return;
    this.#lost(new CodeModeError("host_lost", "The host is shutting down."));
    session.lease.release();
  }

  #lost(cause: CodeModeError): void {
    const session = this.#current;
    if (!session) return;
    this.#current = undefined;
    const died = [...session.cells.values()].filter((cell) => cell.running).map((cell) => cell.item.cellId);
    const aftermath = this.#generations.advance();
    // Each cell that died gives the cause itself.
    const what =
      died.length > 0
        ? `The session was lost, and with it cell${died.length > 1 ? "s" : ""} ${died.join(", ")}.`
        : cause.message;
    this.#replacing = this.#endCells(session, `${cause.message}\n\n${aftermath}`).then(() =>
      this.#ports.announce(`${what} ${aftermath}`, this.#generations.current),
    );
  }

  async #endCells(session: OpenSession, cause: string): Promise<void> {
    const endings = session.cells.values().map(async (cell) => {
      cell.end({ status: "lost", error: cause });
      await (cell.item.author === "model" ? this.#ports.reportUnread(cell) : cell.ended);
    });
    await Promise.all(endings);
  }
}
