import { setImmediate } from "node:timers/promises";
import { getOrInsert } from "../base/maps.ts";
import { type CommandStep, type EditedFile, originsOf } from "../journal/change-records.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { CommandNews } from "./command-news.ts";
import type { EditLog } from "./edit-log.ts";
import type { FileNamer } from "./file-names.ts";
import { kindOf } from "./review.ts";
import { agentOf, type Commands, divideAmongAgents } from "./shared-steps.ts";
import type { UndoStore } from "./undo-store.ts";
import type { Finding } from "./workspace/findings.ts";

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

/** Takes what scans found for a thread and its agents into its journal, and tells their models. */
export class CommandSteps {
  /** The thread and its running agents, by id. */
  readonly authors = new Map<ThreadId, CommandNews>();
  readonly #thread: ThreadScope;
  readonly #undoStore: UndoStore;
  readonly #log: EditLog;
  readonly #namer: FileNamer;

  constructor(thread: ThreadScope, undoStore: UndoStore, log: EditLog, namer: FileNamer) {
    this.#thread = thread;
    this.#undoStore = undoStore;
    this.#log = log;
    this.#namer = namer;
  }

  /** Gives the steps that were new. Call it for one list at a time. */
  async record(findings: readonly Finding[], commands: Commands): Promise<CommandStep[]> {
    const { id: threadId, recorder, contents } = this.#thread;
    const steps = findings.map(({ step }) => step).filter((step) => !contents.ledger.has(step));
    for (const sameScan of Map.groupBy(steps, ({ id }) => id).values())
      pairMoves(sameScan.flatMap(({ files }) => files));
    const news = new Map<CommandNews, CommandStep[]>();
    for (const [at, step] of steps.entries()) {
      if (at > 0) await setImmediate();
      divideAmongAgents(step, commands, this.#undoStore.workspace.folder);
      this.#log.record(step);
      for (const [author, own] of this.#sharesOf(step)) {
        for (const file of own.files) await author.takeAsOwn(file);
        getOrInsert(news, author, () => []).push(own);
      }
    }
    if (news.size > 0) {
      const nameOf = await this.#namer();
      for (const [author, own] of news) author.tell(own, nameOf);
    }
    const upToSeq = findings.at(-1)?.seq;
    if (upToSeq === undefined) return steps;
    // If the journal cannot be written now, the findings stay, and the next time finds them in the ledger.
    recorder.flush();
    if (!recorder.hasUnsaved) this.#undoStore.call("forgetFindings", { threadId, upToSeq }).catch(() => {});
    return steps;
  }

  /** Those who ran the commands of a step and are still there to hear of it, each with their part of it. */
  *#sharesOf(step: CommandStep): Iterable<[CommandNews, CommandStep]> {
    for (const id of new Set(step.unattributed ? [] : step.origins.map(agentOf))) {
      const author = this.authors.get(id ?? this.#thread.id);
      const files = step.files.filter((file) => originsOf(file, step).some((origin) => agentOf(origin) === id));
      if (author) yield [author, { ...step, files }];
    }
  }
}
