import { randomUUID } from "node:crypto";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import type { Interceptor, InterceptedCall } from "../gate/interceptors.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { displayPath } from "../os/paths.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { textOf } from "../tools/edits/encoding.ts";
import { sameLines } from "../tools/edits/file-edit.ts";
import { readState } from "../tools/edits/file-state.ts";
import type { EditLog } from "./edit-log.ts";

const WHY = "Commands read files from disk, so they would miss edits that are only in the editor.";

/** Before a command runs, offers to save the files in which the thread's edits are still unsaved. */
export class UnsavedEdits implements Interceptor {
  readonly #thread: ThreadScope;
  readonly #log: EditLog;
  readonly #cwd: string;
  readonly #buffers: Buffers;
  /** Commands that start together wait for the first one's answer, and then find nothing left to ask. */
  readonly #mutex = new Mutex();
  /** The person is not asked about these again while they stay unsaved. */
  #declined = new Set<string>();

  constructor(thread: ThreadScope, log: EditLog, cwd: string, buffers: Buffers) {
    this.#thread = thread;
    this.#log = log;
    this.#cwd = cwd;
    this.#buffers = buffers;
  }

  before(call: InterceptedCall, signal: AbortSignal): Promise<void> | undefined {
    if (!call.isAllowed || call.action?.kind !== "command" || this.#pathsToOffer().length === 0) return undefined;
    const offered = this.#mutex.run(() => this.#offer(call, signal));
    return call.whileAsking(() => abortable(offered, signal));
  }

  /** Every unsaved file that the thread has edited, or none if the person has declined to save them all. */
  #pathsToOffer(): string[] {
    const unsaved = this.#buffers
      .unsavedPaths()
      .filter((path) => this.#thread.contents.ledger.historyOf(path).length > 0);
    this.#declined = new Set(unsaved.filter((path) => this.#declined.has(path)));
    return unsaved.length === this.#declined.size ? [] : unsaved;
  }

  async #offer(call: InterceptedCall, signal: AbortSignal): Promise<void> {
    const paths = this.#pathsToOffer();
    if (paths.length === 0) return;
    const names = paths.map((path) => JSON.stringify(displayPath(this.#cwd, path))).join(", ");
    if (await call.ask({ kind: "save", paths }, WHY, signal)) {
      return this.#save(paths, call).catch((error: unknown) => {
        throw new CodeModeError("tool_failed", `Not run, because ${names} could not be saved: ${messageOf(error)}`);
      });
    }
    this.#declined = new Set(paths);
    this.#thread.recorder.note(
      `The user chose not to save ${names}. Commands see what is on disk, without the unsaved edits.`,
    );
  }

  /** The editor may format a file as it saves it. This save is for the agent's sake, so that is the agent's change. */
  async #save(paths: readonly string[], { origin }: InterceptedCall): Promise<void> {
    for (const path of paths) {
      const before = await readState(path, path, this.#buffers);
      await this.#log.whileClaimed([path], () => this.#buffers.save([path]));
      const after = await readState(path, path, this.#buffers);
      if (before.type !== "buffer" || sameLines(before.text, (await textOf(path, after, this.#buffers)) ?? ""))
        continue;
      const writes = [{ path, name: path, before, after, folders: [] }];
      const journal = this.#log.journalFor({ id: randomUUID() as ItemId, ...origin });
      await journal.begin(writes);
      journal.end(writes);
    }
  }
}
