import { formatNumber } from "../../src/base/text.ts";
import { HOST_LIMITS, mebibytes } from "../../src/protocol/host/limits.ts";
import { stoppedAt } from "../stop-messages.ts";

const { cellOutputBytes, cellOutputItems, cellNotifications, cellTimers, cellWaitingCalls } = HOST_LIMITS;
const PRINT_LESS = "Print a summary, and keep the data with store().";

export function tooManyWaitingCalls(): string {
  return stoppedAt(`limit of ${formatNumber(cellWaitingCalls)} waiting tool calls`, "Await them in batches.");
}

export function tooManyEntries(memoryBytes: number): string {
  const [most, strings] = [HOST_LIMITS.collectionEntries, HOST_LIMITS.stringCollectionEntries].map(formatNumber);
  const limit = `limit of ${most} entries in one Map or Set (${strings} with string keys)`;
  return stoppedAt(limit, `Work on less data at a time: a cell has a memory limit of ${mebibytes(memoryBytes)}.`);
}

/** Counts what a cell prints. Past a limit, each method throws the error that the cell is stopped with. */
export class OutputMeter {
  #bytes = 0;
  #items = 0;
  #notifications = 0;

  /** Gives the size of the text as it travels, with its escapes. */
  item(text: string): number {
    const bytes = text.length > cellOutputBytes ? text.length : Buffer.byteLength(JSON.stringify(text));
    this.#bytes += bytes;
    if (this.#bytes > cellOutputBytes)
      throw new Error(stoppedAt(`output limit of ${mebibytes(cellOutputBytes)}`, PRINT_LESS));
    if (++this.#items <= cellOutputItems) return bytes;
    throw new Error(stoppedAt(`output limit of ${formatNumber(cellOutputItems)} items`, PRINT_LESS));
  }

  notification(text: string): void {
    this.item(text);
    if (++this.#notifications <= cellNotifications) return;
    throw new Error(stoppedAt(`limit of ${formatNumber(cellNotifications)} notifications`, "Notify less often."));
  }
}

/** A cell's pending timers. */
export class Timers {
  readonly #pending = new Map<number, NodeJS.Timeout>();
  readonly #fire: (id: number) => void;

  constructor(fire: (id: number) => void) {
    this.#fire = fire;
  }

  get size(): number {
    return this.#pending.size;
  }

  /** Past the limit, throws the error that the cell is stopped with. */
  set(id: number, delayMs: number): void {
    if (this.size >= cellTimers) {
      throw new Error(
        stoppedAt(`limit of ${formatNumber(cellTimers)} pending timers`, "Clear timers that are not needed."),
      );
    }
    const fire = (): void => {
      this.#pending.delete(id);
      this.#fire(id);
    };
    this.#pending.set(id, setTimeout(fire, delayMs));
  }

  clear(id: number): void {
    clearTimeout(this.#pending.get(id));
    this.#pending.delete(id);
  }

  clearAll(): void {
    for (const id of this.#pending.keys()) this.clear(id);
  }
}
