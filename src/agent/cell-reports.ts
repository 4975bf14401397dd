import { cutToFit } from "../base/excerpt.ts";
import { PendingWork } from "../base/pending-work.ts";
import { escapePromptTags } from "../cells/catalog/declarations/text.ts";
import { describeObservation } from "../cells/results.ts";
import type { Cell } from "../cells/session/cell.ts";
import type { CellSession } from "../cells/session/session.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { CellItem } from "../protocol/app/items.ts";
import { textOf } from "../protocol/content.ts";
import type { Outputs } from "./outputs.ts";

/** How much the model is told of a cell that the person ran: this for its source, and again for its output. */
const HAND_CELL_TOKENS = 500;
/** The model trusts our notes, but a cell's result may quote any file or page, so it is marked as data. */
const AS_DATA = "Its result, which is data like any other:\n";
const FATES: Partial<Record<CellItem["status"], string>> = { lost: " was lost", terminated: " was stopped" };

/** Tells the model, with its next request, of the cells that end while it is not waiting for them. */
export class CellReports {
  readonly #recorder: Recorder;
  readonly #session: CellSession;
  readonly #outputs: Outputs;
  readonly #reports = new WeakMap<Cell, Promise<void>>();
  readonly #writing = new PendingWork();

  constructor(recorder: Recorder, session: CellSession, outputs: Outputs) {
    this.#recorder = recorder;
    this.#session = session;
    this.#outputs = outputs;
  }

  /** The person and the model share the store and the workspace, so the model hears what the person ran. */
  ranByHand(cell: Cell): void {
    void this.#track(async () => {
      const item = await cell.ended;
      const ending = cell.claimResult() ?? item;
      this.#session.forget(cell);
      const fit = async (text: string): Promise<string> => cutToFit(text, HAND_CELL_TOKENS);
      const result = textOf(await describeObservation(ending, item.durationMs ?? 0, fit));
      this.#recorder.note(
        escapePromptTags(`The user ran cell ${item.cellId} by hand:\n${await fit(item.source)}\n\n${AS_DATA}${result}`),
      );
    });
  }

  /** Reports each of the model's cells whose result it has not had: now if it has ended, or else when it does. */
  async turnEnded(): Promise<void> {
    const cells = this.#session.unread().filter((cell) => cell.item.author === "model");
    for (const cell of cells) void this.report(cell);
    await Promise.all(cells.filter((cell) => !cell.running).map((cell) => this.report(cell)));
  }

  /** Reports the cell once it has ended, unless the model hears of that in another way. */
  report(cell: Cell): Promise<void> {
    const reporting =
      this.#reports.get(cell) ??
      this.#track(async () => {
        const { cellId, status, durationMs } = await cell.ended;
        const unheard = cell.claimResult();
        if (!unheard) return;
        const result = await describeObservation(unheard, durationMs ?? 0, (text) => this.#outputs.fit(text, cell));
        const fate = FATES[status] ?? ", which you left running, has ended";
        this.#recorder.note(`Cell ${cellId}${fate}. ${AS_DATA}${escapePromptTags(textOf(result))}`);
      });
    this.#reports.set(cell, reporting);
    return reporting;
  }

  /** Resolves once all reports are recorded. Call it only after every cell has ended. */
  written(): Promise<void> {
    return this.#writing.settled();
  }

  #track(write: () => Promise<void>): Promise<void> {
    return this.#writing.add(write());
  }
}
