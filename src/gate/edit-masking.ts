import { CodeModeError, type Failure } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import type { FilePolicy } from "../policy/file-policy.ts";
import type { Action } from "../protocol/app/approvals.ts";
import type { FileChange } from "../protocol/app/changes.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import { isEnvFile } from "../sandbox/boundaries.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { withoutNearestMatch } from "../tools/edits/patch/nearest.ts";
import type { PlannedCall } from "../tools/planned-call.ts";
import { filesNamedBy, type Secrets } from "./secrets/secrets.ts";

/** Keeps secrets out of what an edit shows, and placeholders for them out of what it writes. */
export class EditMasking {
  readonly #secrets: Secrets;
  readonly #files: FilePolicy;
  /** Edits join a question as their previews end, and run in that order, so previews are made one at a time. */
  readonly #previews = new Mutex();

  constructor(secrets: Secrets, files: FilePolicy) {
    this.#secrets = secrets;
    this.#files = files;
  }

  refusePlaceholders(inputJson: string): void {
    const placeholder = this.#secrets.mask.placeholderIn(inputJson);
    if (!placeholder) return;
    throw new CodeModeError(
      "invalid_input",
      `${placeholder} stands for a secret that was hidden from you, and writing it would replace the real value. ` +
        "Read, change and write the file inside one cell, where the value is whole.",
    );
  }

  /** Learns the secrets in the unsaved text of a secret file, which the disk does not have yet. */
  learnUnsaved(action: Action | undefined, buffers: Buffers | undefined): void {
    for (const path of filesNamedBy(action)) this.#secrets.learn(path, () => buffers?.unsavedText(path));
  }

  /** A failed edit quotes the nearest match. Permission to change a credential file is not permission to read it. */
  maskFailure(action: Action | undefined, failure: Failure): Failure {
    if (action?.kind !== "write" || !action.paths.some((path) => this.#isUnmaskable(path))) return failure;
    return { ...failure, message: withoutNearestMatch(failure.message) };
  }

  /** Makes the mask ready for these diffs, and takes out of them what it could not hide. */
  prepareChanges(changes: readonly FileChange[]): FileChange[] {
    for (const { path, kind, diff } of changes) {
      const target = (kind.type === "update" && kind.move_path) || path;
      for (const file of new Set([path, target])) this.#secrets.learn(file, () => diff.replace(/^./gm, ""));
    }
    return changes.map((change) => {
      // Only the lines that the edit itself brings are shown.
      const diff = this.#isUnmaskable(change.path) ? change.diff.replace(/^[ -][^\n]*\n/gm, "") : change.diff;
      return { ...change, diff, partial: change.partial || diff !== change.diff };
    });
  }

  /**
   * The diffs for a question. An edit that cannot apply fails here, and nobody is asked, unless the failure would
   * tell of a file that may not be read.
   */
  async preview(plan: PlannedCall, settings: ThreadSettings): Promise<FileChange[] | undefined> {
    if (plan.kind !== "write") return undefined;
    try {
      return this.prepareChanges(await this.#previews.run(() => plan.preview()));
    } catch (error) {
      if (plan.action.paths.every((path) => this.#files.decide("read", path, settings).kind === "allow")) throw error;
      return undefined;
    }
  }

  /** A private file whose values we cannot parse, such as a key file, so the mask does not know them. */
  #isUnmaskable(path: string): boolean {
    return !isEnvFile(path) && this.#files.isPrivate(path);
  }
}
