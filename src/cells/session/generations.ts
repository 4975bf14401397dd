import type { EventSink } from "../../protocol/app/events.ts";
import type { SessionStatus, StoreStatus } from "../../protocol/app/thread.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { SavedStore } from "./saved-store.ts";

interface GenerationParts {
  events: EventSink;
  store: SavedStore;
  restoresStore(): boolean;
  /** Tells both the person and the model. */
  announce(text: string): void;
}

/** A thread's generation and the status of its store: what changes when a session is replaced. */
export class Generations {
  readonly #parts: GenerationParts;
  #status: SessionStatus;

  constructor(status: SessionStatus, parts: GenerationParts) {
    this.#status = status;
    this.#parts = parts;
  }

  get current(): number {
    return this.#status.generation;
  }

  showHost(host: SessionStatus["host"]): void {
    this.#change({ host });
  }

  /**
   * Starts the next generation. `text` says so, and what became of the store. Where no cell or value was lost, `brief`
   * is enough: it is empty unless values were restored.
   */
  advance(writers = "every cell that had finished"): { text: string; brief: string; lostValues: boolean } {
    const ended = this.current;
    const [store, fate] = this.#fateOfStore(ended, writers);
    const mayHaveValues = this.#status.store.type === "notReported" || !this.#parts.store.isEmpty();
    if (store.type === "lost") this.#parts.store.clear();
    this.#change({ generation: ended + 1, store });
    const text = `Cells now run in generation ${ended + 1}, and earlier cell ids are stale. ${fate}`;
    return { text, brief: mayHaveValues ? fate : "", lostValues: store.type === "lost" && mayHaveValues };
  }

  /** A session is opening on a host that does, or does not, report its store. */
  opening(reportsStore: boolean): void {
    const { store } = this.#parts;
    if (reportsStore) {
      if (this.#status.store.type === "notReported") this.#change({ store: { type: "live" } });
      return;
    }
    if (!store.isEmpty()) {
      store.clear();
      this.#parts.announce("This host cannot take a restored store, so the store is empty. Compute its values again.");
    }
    this.#change({ store: { type: "notReported" } });
  }

  #fateOfStore(ended: number, writers: string): [StoreStatus, string] {
    if (this.#status.store.type === "notReported") {
      return [{ type: "lost" }, "The store was lost, because that host does not report it."];
    }
    if (!this.#parts.restoresStore()) {
      return [{ type: "lost" }, "The store was lost, because codeMode.store.restore is off."];
    }
    return [
      { type: "restored", from: ended },
      `The store is restored from generation ${ended}, with the writes of ${writers}.`,
    ];
  }

  #change(change: Partial<SessionStatus>): void {
    this.#status = { ...this.#status, ...change };
    this.#parts.events.emit({ method: "session/changed", params: { session: this.#status } });
  }
}

export function cellIdOf(generation: number, serial: number): CellId {
  return (generation === 1 ? `${serial}` : `g${generation}:${serial}`) as CellId;
}

/** The generation that would have given out this id, or undefined if none would. */
export function generationOf(cellId: string): number | undefined {
  const match = /^(?:g([1-9]\d*):)?[1-9]\d*$/.exec(cellId);
  return match ? Number(match[1] ?? 1) : undefined;
}
