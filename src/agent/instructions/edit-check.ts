import { dirname } from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { listSome } from "../../base/text.ts";
import type { Interceptor, InterceptedCall } from "../../gate/interceptors.ts";
import type { Recorder } from "../../journal/recorder.ts";
import type { CellId } from "../../protocol/ids.ts";
import { pathsTouchedBy } from "./reach.ts";
import type { Survey } from "./survey.ts";
import { HELD_BACK } from "./wording.ts";

/** Past this, a folder's instructions arrive when the work next touches it. */
const MAX_TOUCHED_PATHS = 50_000;

/** The thread's instructions, as the check needs them. */
interface InstructionSource {
  /** Those of `paths` that instructions can apply to. */
  inside(paths: readonly string[]): string[];
  survey(touched: readonly string[], signal: AbortSignal): Promise<Survey>;
  /** Whether the survey found text that the model has not been sent, in a file that it did not just write itself. */
  hasUnseen(found: Survey, written: ReadonlySet<string>): boolean;
}

/**
 * Holds back an edit where instructions apply that the model has not seen, and notes which paths the work touches, so
 * that the next request brings their instructions.
 */
export class EditCheck implements Interceptor {
  /** The paths that calls have touched, until a request has surveyed them. */
  readonly touched = new Set<string>();
  /** An edit of the model's latest reply was held back. */
  hasHeldBackReply = false;
  readonly #recorder: Recorder;
  readonly #source: InstructionSource;
  /** These were written without the instructions, so they get no more effects even after the model has been told. */
  readonly #heldCells = new Set<CellId | null>();
  /** The cells that were running before the latest reply. */
  #olderCells = new Set<CellId | null>();
  readonly #written = new Set<string>();
  /** What the surveys since the last request have covered, so that most edits need none of their own. */
  readonly #searched = new Set<string>();
  readonly #unreached: Survey["unreached"] = new Map();
  readonly #mutex = new Mutex();

  constructor(recorder: Recorder, source: InstructionSource) {
    this.#recorder = recorder;
    this.#source = source;
  }

  /** A request is about to be sent, with the instructions that `found` has. */
  startReply(found: Survey): void {
    const running = this.#recorder.state.entries.values().filter(({ done }) => !done);
    this.#olderCells = new Set(running.flatMap(({ item }) => (item.type === "cell" ? [item.cellId] : [])));
    for (const cellId of this.#heldCells) if (!this.#olderCells.has(cellId)) this.#heldCells.delete(cellId);
    this.hasHeldBackReply = false;
    for (const sinceLastRequest of [this.#written, this.#searched, this.#unreached]) sinceLastRequest.clear();
    this.#cover(found);
  }

  before({ origin: { turnId, cellId }, action }: InterceptedCall, signal: AbortSignal): Promise<void> | undefined {
    if (turnId === null || !action || action.kind === "read") return undefined;
    // After its turn, no request follows that could bring the instructions.
    const isChecked = action.kind === "write" && turnId === this.#recorder.currentTurn;
    const paths = isChecked ? this.#source.inside(action.paths) : [];
    // A call waits behind any earlier check, so that effects keep the order in which they were asked for.
    if (this.#mutex.isFree && !this.#heldCells.has(cellId) && this.#covers(paths)) return undefined;
    return this.#mutex.run(async () => {
      if (!this.#heldCells.has(cellId)) {
        if (!(await this.#hasUnseenFor(paths, signal))) return;
        this.#hold(cellId, paths);
      }
      for (const path of paths) this.touched.add(path);
      throw new CodeModeError("denied", HELD_BACK);
    });
  }

  after({ origin, action }: InterceptedCall): void {
    if (this.touched.size >= MAX_TOUCHED_PATHS) return;
    for (const path of pathsTouchedBy(action)) {
      this.touched.add(path);
      if (action?.kind === "write" && origin.turnId !== null) this.#written.add(path);
    }
  }

  #hold(cellId: CellId | null, paths: readonly string[]): void {
    this.#heldCells.add(cellId);
    this.hasHeldBackReply ||= !this.#olderCells.has(cellId);
    if (cellId === null) return;
    // The cell may catch the error, and end as if all had gone well.
    const files = listSome(paths.map((path) => JSON.stringify(path)));
    this.#recorder.note(
      `Cell ${cellId}'s edit of ${files} was not run, and neither is any later edit or command of that cell: ` +
        "instructions apply there that you had not seen. What the cell did before that stands.",
    );
  }

  async #hasUnseenFor(paths: readonly string[], signal: AbortSignal): Promise<boolean> {
    if (this.#covers(paths)) return false;
    const found = await this.#source.survey(paths, signal);
    if (this.#source.hasUnseen(found, this.#written)) return true;
    this.#cover(found);
    return false;
  }

  #covers(paths: readonly string[]): boolean {
    const rules = [...this.#unreached.values()];
    return paths.every((path) => this.#searched.has(dirname(path)) && !rules.some((appliesTo) => appliesTo(path)));
  }

  #cover({ searched, unreached, reached }: Survey): void {
    for (const folder of searched) this.#searched.add(folder);
    for (const [rule, appliesTo] of unreached) this.#unreached.set(rule, appliesTo);
    for (const rule of reached) this.#unreached.delete(rule);
  }
}
