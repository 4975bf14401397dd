import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import type { Recorder } from "../journal/recorder.ts";
import { sha256 } from "../os/digest.ts";
import { displayPath } from "../os/paths.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { contentOf, readState } from "../tools/edits/file-state.ts";

/** Commands read the disk, so they would miss what a thread has edited in the editor's unsaved files. */
export class UnsavedEdits {
  readonly #recorder: Recorder;
  readonly #cwd: string;
  readonly #buffers: Buffers | undefined;
  /** The person is not asked about these again while they stay unsaved. */
  #declined = new Set<string>();
  #offer: { answered: Promise<void>; signal: AbortSignal } | undefined;

  constructor(recorder: Recorder, cwd: string, buffers: Buffers | undefined) {
    this.#recorder = recorder;
    this.#cwd = cwd;
    this.#buffers = buffers;
  }

  /** Offers to save them, and gives whether it did. Commands that start together wait for one answer. */
  async beforeCommand(asking: (open: boolean) => void, signal: AbortSignal): Promise<boolean> {
    if (!this.#buffers) return false;
    const unsaved = new Set(this.#buffers.unsavedPaths().filter((path) => this.#recorder.data.ledger.hasEdited(path)));
    this.#declined = new Set(this.#declined.values().filter((path) => unsaved.has(path)));
    if (unsaved.size === this.#declined.size) return false;
    const offer = (this.#offer ??= {
      answered: this.#ask(this.#buffers, [...unsaved], signal).finally(() => (this.#offer = undefined)),
      signal,
    });
    // The question is withdrawn when the command that asked it is stopped. The others still need an answer.
    const isWithdrawn = (): boolean => offer.signal.aborted && !signal.aborted;
    asking(true);
    try {
      await abortable(offer.answered, signal);
    } catch (error) {
      if (!isWithdrawn()) throw error;
    } finally {
      asking(false);
    }
    if (isWithdrawn()) await this.beforeCommand(asking, signal);
    return true;
  }

  async #ask(buffers: Buffers, paths: string[], signal: AbortSignal): Promise<void> {
    const names = paths.map((path) => JSON.stringify(displayPath(this.#cwd, path))).join(", ");
    if (await buffers.offerSave(paths, signal)) {
      return this.#save(buffers, paths).catch((error: unknown) => {
        throw new CodeModeError("tool_failed", `Not run, because ${names} could not be saved: ${messageOf(error)}`);
      });
    }
    if (signal.aborted) return;
    this.#declined = new Set(paths);
    this.#recorder.note(
      `The user chose not to save ${names}. Commands see what is on disk, without the unsaved edits.`,
    );
  }

  /** What the editor does to a file as it saves it, such as formatting, is no work of the person's for undo to spare. */
  async #save(buffers: Buffers, paths: readonly string[]): Promise<void> {
    const hashOf = async (path: string): Promise<string> => sha256(contentOf(await readState(path, path, buffers)));
    for (const path of paths) {
      const step = this.#recorder.data.ledger
        .steps()
        .findLast((each) => each.path === path && each.status !== "undone");
      const untouched = step?.after.type === "buffer" && step.after.hash === (await hashOf(path));
      await buffers.save([path]);
      if (untouched)
        this.#recorder.record({ type: "editSaved", step: { id: step.id, path }, savedAs: await hashOf(path) });
    }
  }
}
