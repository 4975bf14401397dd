import { count, listSome } from "../base/text.ts";
import type { CommandStep, EditedFile } from "../journal/change-records.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { SeenFiles } from "../tools/edits/seen.ts";
import { kindOf } from "./review.ts";
import type { Versions } from "./versions.ts";
import { GAPS } from "./workspace/gaps.ts";

const MAX_NAMED_FILES = 20;
const TOPIC = "changed files";
const LETTERS = { add: "A", delete: "D", update: "M" };

/** Keeps one model, a thread's or a child agent's, up to date with what its own commands change. */
export class CommandNews {
  readonly #thread: ThreadScope;
  readonly #versions: Versions;
  readonly #seen: SeenFiles;
  /** The content of the note that the model has yet to get. Many commands in a row share one note. */
  readonly #unsent = { files: new Map<string, string>(), notCovered: new Set<string>(), authors: new Set<string>() };

  constructor(thread: ThreadScope, versions: Versions, seen: SeenFiles) {
    this.#thread = thread;
    this.#versions = versions;
    this.#seen = seen;
  }

  /** After its formatter has changed a file that the thread wrote, writing the file again must not be refused. */
  async takeAsOwn({ path, before, after }: EditedFile): Promise<void> {
    if (before.type !== "file" || after.type !== "file" || !this.#seen.hasOnlyWritten(path)) return;
    const [old, now] = await Promise.all(
      [before, after].map((each) => this.#versions.textOf(path, each).catch(() => undefined)),
    );
    if (old !== undefined && now !== undefined) this.#seen.rewrittenByCommand(path, old, now);
  }

  tell(steps: readonly CommandStep[], nameOf: (path: string) => string): void {
    const { recorder, contents } = this.#thread;
    const { files, notCovered, authors } = this.#unsent;
    const changed = steps.flatMap((step) => step.files);
    const gaps = steps.flatMap((step) => step.notCovered).filter(({ why }) => why !== GAPS.rebuildable);
    if (changed.length + gaps.length === 0) return;
    if (!contents.history.isWaiting(TOPIC)) for (const sent of [files, notCovered, authors]) sent.clear();
    for (const { isHook } of steps.flatMap((step) => step.origins)) authors.add(isHook ? "hooks" : "commands");
    for (const file of changed) {
      const [earlier, letter] = [files.get(file.path), LETTERS[kindOf(file, file)]];
      if (earlier === "A" && letter === "D") files.delete(file.path);
      else files.set(file.path, earlier === "D" ? "M" : earlier === "A" ? "A" : letter);
    }
    for (const { path } of gaps) notCovered.add(nameOf(path));
    recorder.record({ type: "note", topic: TOPIC, text: this.#describe(nameOf) });
  }

  #describe(nameOf: (path: string) => string): string {
    const { files, notCovered, authors } = this.#unsent;
    let who = "Your commands";
    if (authors.has("hooks")) who = authors.size > 1 ? "Your commands and the user's hooks" : "The user's hooks";
    const names = Array.from(files.entries().take(MAX_NAMED_FILES), ([path, letter]) => `${letter} ${nameOf(path)}`);
    if (files.size > names.length) names.push(`and ${files.size - names.length} more`);
    const changed = `${who} changed ${count(files.size, "file")}${names.length > 0 ? `: ${names.join(", ")}` : ""}.`;
    return notCovered.size > 0
      ? `${changed} Undo does not cover their changes to ${listSome([...notCovered])}.`
      : changed;
  }
}
