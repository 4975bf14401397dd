import { displayPath } from "../../os/paths.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import { MIB } from "../../protocol/host/limits.ts";

/** Every update repeats the whole diff. Edits past this are still shown as items. */
const MAX_CHARS = MIB;

/** A turn's edits as one unified diff, in the order that they were made. */
export class TurnDiff {
  readonly #cwd: string;
  #text = "";
  #takenLength = 0;

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  add(changes: readonly FileChange[]): void {
    const named = (file: string): string => displayPath(this.#cwd, file);
    const quoted = (name: string): string => (/["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name);
    for (const { path: file, kind, diff } of changes) {
      if (this.#text.length > MAX_CHARS) return;
      const target = (kind.type === "update" && kind.move_path) || file;
      const [before, after] = [quoted(`a/${named(file)}`), quoted(`b/${named(target)}`)];
      this.#text += `--- ${kind.type === "add" ? "/dev/null" : before}\n+++ ${kind.type === "delete" ? "/dev/null" : after}\n`;
      this.#text += diff === "" || diff.endsWith("\n") ? diff : `${diff}\n`;
    }
  }

  /** The diff, if it has grown since it was last taken. */
  take(): string | undefined {
    if (this.#takenLength === this.#text.length) return undefined;
    this.#takenLength = this.#text.length;
    return this.#text;
  }
}
