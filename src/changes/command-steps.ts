import { setImmediate } from "node:timers/promises";
import { count, listSome } from "../base/text.ts";
import type { CommandStep, EditedFile } from "../journal/change-records.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { SeenFiles } from "../tools/edits/seen.ts";
import type { EditLog } from "./edit-log.ts";
import type { FileNamer } from "./file-names.ts";
import { kindOf } from "./review.ts";
import type { Timeline } from "./timeline.ts";
import type { Versions } from "./versions.ts";
import type { Finding } from "./workspace/findings.ts";
import { GAPS } from "./workspace/gaps.ts";

const MAX_NAMED_FILES = 20;
const TOPIC = "changed files";
const LETTERS = { add: "A", delete: "D", update: "M" };

/** Marks as a move each file that went while the same content came, if no other did. */
function pairMoves(files: readonly EditedFile[]): void {
  const hashOf = ({ before, after }: EditedFile): string | undefined => {
    const present = before.type === "absent" ? after : after.type === "absent" ? before : undefined;
    return present && "hash" in present ? present.hash : undefined;
  };
  for (const [hash, [one, other, ...more]] of Map.groupBy(files, hashOf)) {
    if (hash && one && other && more.length === 0 && kindOf(one, one) !== kindOf(other, other))
      [one.partner, other.partner] = [other.path, one.path];
  }
}

/** Takes what scans found for a thread into its journal, and tells its model. */
export class CommandSteps {
  readonly #thread: ThreadScope;
  readonly #timeline: Timeline;
  readonly #log: EditLog;
  readonly #versions: Versions;
  readonly #seen: SeenFiles;
  readonly #namer: FileNamer;
  /** What the note that waits for the model has, by path. Many commands in a row share one note. */
  readonly #told = { files: new Map<string, string>(), notCovered: new Set<string>() };

  constructor(
    thread: ThreadScope,
    timeline: Timeline,
    log: EditLog,
    versions: Versions,
    seen: SeenFiles,
    namer: FileNamer,
  ) {
    this.#thread = thread;
    this.#timeline = timeline;
    this.#log = log;
    this.#versions = versions;
    this.#seen = seen;
    this.#namer = namer;
  }

  /** Gives the steps that were new. Call it for one list at a time. */
  async record(findings: readonly Finding[]): Promise<CommandStep[]> {
    const { id: threadId, recorder, contents } = this.#thread;
    const steps = findings.map(({ step }) => step).filter((step) => !contents.ledger.has(step));
    for (const sameScan of Map.groupBy(steps, ({ id }) => id).values())
      pairMoves(sameScan.flatMap(({ files }) => files));
    for (const [at, step] of steps.entries()) {
      if (at > 0) await setImmediate();
      this.#log.record(step);
      if (!step.unattributed) for (const file of step.files) await this.#takeAsOwn(file);
    }
    if (steps.length > 0) this.#tellModel(steps, await this.#namer());
    const upToSeq = findings.at(-1)?.seq;
    if (upToSeq === undefined) return steps;
    // If the journal cannot be written now, the findings stay, and the next time finds them in the ledger.
    recorder.flush();
    if (!recorder.hasUnsaved) this.#timeline.call("forgetFindings", { threadId, upToSeq }).catch(() => {});
    return steps;
  }

  /** After its formatter has changed a file that the thread wrote, writing the file again must not be refused. */
  async #takeAsOwn({ path, before, after }: EditedFile): Promise<void> {
    if (before.type !== "file" || after.type !== "file" || !this.#seen.hasOnlyWritten(path)) return;
    const [old, now] = await Promise.all(
      [before, after].map((each) => this.#versions.textOf(path, each).catch(() => undefined)),
    );
    if (old !== undefined && now !== undefined) this.#seen.rewrittenByCommand(path, old, now);
  }

  #tellModel(steps: readonly CommandStep[], nameOf: (path: string) => string): void {
    const { recorder, contents } = this.#thread;
    const { files, notCovered } = this.#told;
    const changed = steps.flatMap((step) => (step.unattributed ? [] : step.files));
    const gaps = steps
      .flatMap((step) => (step.unattributed ? [] : step.notCovered))
      .filter(({ why }) => why !== GAPS.rebuildable);
    if (changed.length + gaps.length === 0) return;
    if (!contents.history.isWaiting(TOPIC)) for (const told of [files, notCovered]) told.clear();
    for (const file of changed) {
      const [earlier, letter] = [files.get(file.path), LETTERS[kindOf(file, file)]];
      if (earlier === "A" && letter === "D") files.delete(file.path);
      else files.set(file.path, earlier === "D" ? "M" : earlier === "A" ? "A" : letter);
    }
    for (const { path } of gaps) notCovered.add(nameOf(path));
    const names = Array.from(files.entries().take(MAX_NAMED_FILES), ([path, letter]) => `${letter} ${nameOf(path)}`);
    const more = files.size > names.length ? `, and ${files.size - names.length} more` : "";
    const text = [
      `Your commands changed ${count(files.size, "file")}${files.size > 0 ? ": " : ""}${names.join(", ")}${more}.`,
      ...(notCovered.size > 0 ? [`Undo does not cover their changes to ${listSome([...notCovered])}.`] : []),
    ];
    recorder.record({ type: "note", topic: TOPIC, text: text.join(" ") });
  }
}
