import { abortable } from "../../base/abortable.ts";
import { CodeModeError } from "../../base/errors.ts";
import type { Gate } from "../../gate/gate.ts";
import type { Secrets } from "../../gate/secrets/secrets.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { ThreadCatalog } from "../catalog/thread-catalog.ts";
import type { HostLink } from "../hosts/link.ts";
import type { Lease, LeaseHolder } from "../hosts/shared-connection.ts";
import { ChildCells } from "../saved/child-cells.ts";
import { Cell, type CellRequest } from "./cell.ts";
import { cellIdOf, generationOf, Generations } from "./generations.ts";
import type { SavedStore } from "./saved-store.ts";

/** How many ended cells keep their result for a `wait` that has not come yet. */
const MAX_UNREAD_CELLS = 32;
/** A link that keeps breaking while the store is on its way is given up on. */
const MAX_OPEN_ATTEMPTS = 5;

interface SessionParts {
  link: HostLink;
  generations: Generations;
  store: SavedStore;
  catalog: ThreadCatalog;
  gate: Gate;
  secrets: Secrets;
  events: EventSink;
  /** Tells the person that a session was lost and that `generation` starts here, and the model too if work was lost. */
  announce(text: string, generation: number, lostWork: boolean): void;
  /** Tells the model, with its next request, of a result that no `wait` can fetch any more. */
  reportUnread(cell: Cell): Promise<void>;
}

/** One session on the host, and the cells that have run in it and may still be asked for. */
interface OpenSession {
  lease: Lease;
  /** The host is shutting down. */
  isLeaving(): boolean;
  cells: Map<CellId, Cell>;
  children: ChildCells;
  lastSerial: number;
}

/** A thread's session, across all its generations and whatever the transport. */
export class CellSession {
  readonly #parts: SessionParts;
  #current: OpenSession | undefined;
  #opening: Promise<OpenSession> | undefined;
  #replacing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(parts: SessionParts) {
    this.#parts = parts;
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

  /** Rejects with `host_unavailable` if there is no host to run it on. */
  async start(request: CellRequest, signal: AbortSignal): Promise<Cell> {
    await Promise.all([this.#parts.secrets.prepare(), this.#parts.catalog.prepare(signal, request.source)]);
    let session = this.#current;
    while (!session || session !== this.#current) {
      this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
      session = await abortable(this.#opening, signal);
    }
    signal.throwIfAborted();

    const { store, catalog, gate, secrets, events } = this.#parts;
    const generation = this.#parts.generations.current;
    const cellId = cellIdOf(generation, ++session.lastSerial);
    const parts = {
      host: session.lease.session,
      children: session.children,
      tools: catalog.forCell(),
      gate,
      mask: secrets.mask,
      events,
      commitsSaved: () => store.saved(),
    };
    const cell = new Cell(cellId, generation, request, parts);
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
    const [generation, current] = [generationOf(cellId), this.#parts.generations.current];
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
    const { store, link } = this.#parts;
    const cells = new Map<CellId, Cell>();
    const children = new ChildCells();
    const isCurrent = (): boolean => this.#current?.cells === cells;
    let lostEarly: CodeModeError | undefined;
    let leaving = false;

    const holder: LeaseHolder = {
      called: (call) => void (cells.get(call.cellId)?.calls ?? children.get(call.cellId))?.take(call),
      notified: (cellId, text) => (cells.get(cellId) ?? children.get(cellId)?.root)?.print([{ type: "text", text }]),
      committed(cellId, writes) {
        const child = children.get(cellId);
        if (isCurrent() && (child ?? cells.get(cellId))?.claimCommit())
          store.commit(child?.root.cellId ?? cellId, writes);
      },
      lost: (cause) => (isCurrent() ? this.#lost(cause) : void (lostEarly = cause)),
      hostDraining: () => {
        leaving = true;
        if (isCurrent()) this.#leaveIfAsked();
      },
    };
    const lease = await link.lease(holder);
    try {
      if (lease.reportsStore) for await (const values of store.values()) await lease.session.restore(values);
      if (lostEarly) throw lostEarly;
      if (this.#closed) throw new CodeModeError("cancelled", "The thread was closed.");
    } catch (error) {
      lease.release();
      throw error;
    }
    this.#parts.generations.opening(lease.reportsStore);
    return (this.#current = { lease, cells, children, lastSerial: 0, isLeaving: () => leaving });
  }

  /** Leaves a host that is shutting down, but only while no cell runs, so that a rolling restart loses no cell. */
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
    const { text: consequences, brief, lostValues } = this.#parts.generations.advance();
    // If cells died, their own errors give the cause, and the notice only names them.
    const what =
      died.length > 0
        ? `The session was lost, and with it cell${died.length > 1 ? "s" : ""} ${died.join(", ")}.`
        : cause.message;
    const lostWork = lostValues || died.length > 0;
    const told = `${what} ${lostWork ? consequences : brief}`.trimEnd();
    this.#replacing = this.#endCells(session, `${cause.message}\n\n${consequences}`).then(() =>
      this.#parts.announce(told, this.#parts.generations.current, lostWork),
    );
  }

  async #endCells(session: OpenSession, cause: string): Promise<void> {
    const endings = session.cells.values().map(async (cell) => {
      cell.end({ status: "lost", error: cause });
      await (cell.item.author === "model" ? this.#parts.reportUnread(cell) : cell.ended);
    });
    await Promise.all(endings);
  }
}
