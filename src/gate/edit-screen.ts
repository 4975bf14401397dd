import type { FileChange } from "../protocol/changes.ts";
import { CodeModeError } from "../protocol/errors.ts";
import type { Settings } from "../protocol/settings.ts";
import type { PlannedCall } from "../tools/tool.ts";
import type { FilePolicy } from "./file-policy.ts";
import { isEnvFile } from "./sandbox/boundaries.ts";
import type { Secrets } from "./secrets.ts";

/** Keeps secrets out of what an edit shows, and placeholders for them out of what it writes. */
export class EditScreen {
  readonly #secrets: Secrets;
  readonly #files: FilePolicy;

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

  /** The diffs as they may be shown and journalled. */
  mask(changes: readonly FileChange[]): FileChange[] {
    for (const { path, diff } of changes) if (isEnvFile(path)) this.#secrets.learn(diff.replace(/^./gm, ""));
    return changes.map((change) => {
      // No mask knows what a key file holds, so only the lines that the edit itself brings are shown.
      const withheld = !isEnvFile(change.path) && this.#files.isPrivate(change.path);
      const diff = withheld ? change.diff.replace(/^[ -][^\n]*\n/gm, "") : change.diff;
      return { ...change, diff: this.#secrets.mask.apply(diff), partial: change.partial || diff !== change.diff };
    });
  }

  /**
   * The diffs for a question. An edit that cannot apply fails here, and nobody is asked, unless the failure would
   * tell of a file that may not be read.
   */
  async preview({ action, preview }: PlannedCall<unknown>, settings: Settings): Promise<FileChange[] | undefined> {
    if (action?.kind !== "write" || !preview) return undefined;
    try {
      return this.mask(await preview());
    } catch (error) {
      if (action.paths.every((path) => this.#files.decide("read", path, settings).kind === "allow")) throw error;
      return undefined;
    }
  }
}
