import { getOrInsert } from "../../base/maps.ts";
import { ancestry } from "../../os/paths.ts";
import type { ChangeState, InterruptedEdit, NotCovered } from "../../protocol/app/changes.ts";
import type { ItemId, ThreadId, TurnId } from "../../protocol/ids.ts";
import {
  type ChangeRecord,
  type CommandStep,
  type EditBegun,
  type EditedFile,
  type Heads,
  originsOf,
  type StepRef,
  type StepsSplit,
} from "../change-records.ts";
import { addUpToNothing, type FileHistory, markShown, type Step, transitionsFor, type Undo } from "./file-history.ts";

type Author = Pick<Step, "id" | "origins" | "unattributed" | "heads">;

/** Something that a command changed, and that undo cannot bring back. */
export type UncoveredChange = NotCovered & Pick<Step, "origins" | "order">;

const keyOf = ({ id, path }: StepRef): string => `${id} ${path}`;

/** What a thread's records say of its changes. It touches no file. */
export class Ledger {
  /** Begun and not ended: running now, or cut short by a crash. */
  readonly open = new Map<ItemId, EditBegun>();
  /** The undos that can be taken back, oldest first. */
  readonly undos = new Map<ItemId, Set<Undo>>();
  readonly #steps = new Map<string, Step>();
  readonly #stepsByAgent = new Map<ThreadId, Step[]>();
  readonly #gaps = new Map<string, UncoveredChange>();
  readonly #histories = new Map<string, FileHistory>();
  /** The `order` of the first step that could come after each turn began. */
  readonly #turns = new Map<TurnId, number>();
  /** The steps that made a folder which is still empty, by its path. */
  readonly #emptyFolders = new Map<string, Step>();
  readonly #interrupted = new Map<ItemId, { summary: InterruptedEdit; steps: Step[] }>();
  readonly #pending = new Set<string>();
  /** The paths whose steps have changed since `isShown` and `#pending` were worked out. */
  readonly #stale = new Set<string>();
  #order = 0;
  #revision = 0;

  get state(): ChangeState {
    this.#refresh();
    const interrupted = [...this.#interrupted.values()]
      .filter(({ steps }) => steps.some(({ status }) => status === "pending"))
      .map(({ summary }) => summary);
    return { revision: this.#revision, pendingFiles: this.#pending.size, redoable: this.undos.size, interrupted };
  }

  /** Oldest first. With `path`, only that file's. */
  steps(path?: string): Step[] {
    this.#refresh();
    return path === undefined ? [...this.#steps.values()] : this.historyOf(path).filter((each) => each.kind === "step");
  }

  /** The steps that a child agent and its own agents made, oldest first. */
  stepsOf(agentId: ThreadId): readonly Step[] {
    return this.#stepsByAgent.get(agentId) ?? [];
  }

  historyOf(path: string): FileHistory {
    return this.#histories.get(path) ?? [];
  }

  gaps(): UncoveredChange[] {
    return [...this.#gaps.values()];
  }

  find(step: StepRef): Step | undefined {
    this.#refresh();
    return this.#steps.get(keyOf(step));
  }

  /** Whether this record was applied before. */
  has({ id, files, notCovered }: CommandStep): boolean {
    const key = keyOf({ id, path: (files[0] ?? notCovered[0])?.path ?? "" });
    return this.#steps.has(key) || this.#gaps.has(key);
  }

  /** The least `order` of the steps since a turn began. Undefined for a turn that the thread does not have. */
  startOf(turnId: TurnId): number | undefined {
    return this.#turns.get(turnId);
  }

  turnStarted(turnId: TurnId): void {
    this.#turns.set(turnId, this.#order);
  }

  apply(record: ChangeRecord): void {
    if (record.type === "editBegun") return void this.open.set(record.id, record);
    this.#revision++;
    switch (record.type) {
      case "editEnded":
        return this.#end(record.id, new Set(record.unwritten));
      case "commandStep":
        return this.#addCommandStep(record);
      case "stepsSplit":
        return this.#split(record);
      case "editsKept":
        for (const step of this.#stepsNamed(record.steps)) Object.assign(step, { status: "kept", wasKept: true });
        return;
      case "redoDropped":
        return void this.undos.delete(record.undoId);
      case "editSaved":
        for (const step of this.#stepsNamed([record.step])) step.savedAs = record.savedAs;
    }
  }

  #add(file: EditedFile & Pick<Step, "splitFrom" | "sparing">, author: Author): Step {
    const step: Step = { ...file, ...author, kind: "step", order: this.#order++, status: "pending", isShown: true };
    this.#steps.set(keyOf(step), step);
    this.#append(step);
    const agents = step.splitFrom ? [] : step.origins.flatMap((origin) => origin.agents ?? []);
    for (const id of new Set(agents.map((agent) => agent.id))) getOrInsert(this.#stepsByAgent, id, () => []).push(step);
    if (step.before.type !== "absent") return step;
    this.#takeOverFolders(step);
    if (step.after.type === "folder") this.#emptyFolders.set(step.path, step);
    return step;
  }

  /** A folder that was made for this file is part of its step, and no change to review by itself. */
  #takeOverFolders(step: Step): void {
    if (this.#emptyFolders.size === 0) return;
    for (const folder of ancestry(step.path).slice(1)) {
      const made = this.#emptyFolders.get(folder);
      this.#emptyFolders.delete(folder);
      if (made?.status !== "pending" || this.historyOf(folder).at(-1) !== made) continue;
      step.folders = [...step.folders, folder, ...made.folders];
      this.#steps.delete(keyOf(made));
      this.historyOf(folder).pop();
      this.#stale.add(folder);
    }
  }

  #append(entry: FileHistory[number]): void {
    getOrInsert(this.#histories, entry.path, () => []).push(entry);
    this.#stale.add(entry.path);
  }

  #addCommandStep(step: CommandStep): void {
    const { id, origins, unattributed, heads, files, notCovered } = step;
    for (const file of files) this.#add(file, { id, origins: originsOf(file, step), unattributed, heads });
    for (const gap of notCovered) this.#gaps.set(keyOf({ id, ...gap }), { ...gap, origins, order: this.#order++ });
  }

  #split({ path, steps, parts }: StepsSplit): void {
    const splitFrom = this.#stepsNamed(steps.map((id) => ({ id, path })));
    const origins = [...new Set(splitFrom.flatMap((step) => step.origins))];
    const { unattributed = false, heads } = splitFrom[0] ?? {};
    for (const { id, ...part } of parts)
      this.#add({ ...part, path, folders: [], splitFrom }, { id, origins, unattributed, heads });
  }

  #end(id: ItemId, unwritten: ReadonlySet<string>): void {
    const edit = this.open.get(id);
    if (!edit) return;
    this.open.delete(id);
    const { turnId, cellId, agents, heads, settles } = edit;
    const files = edit.files.filter(({ path }) => !unwritten.has(path));
    if (settles) {
      const steps = this.#stepsNamed(settles.steps.filter(({ path }) => !unwritten.has(path)));
      return settles.as === "undone" ? this.#undo(steps, files, settles.undoId ?? id, heads) : this.#redo(steps, files);
    }
    const author = { id, origins: [{ itemId: id, turnId, cellId, agents }], unattributed: false, heads };
    const steps = files.map((file) => this.#add(file, author));
    if (unwritten.size > 0 && steps.length > 0)
      this.#interrupted.set(id, { summary: { itemId: id, written: steps.length, total: edit.files.length }, steps });
  }

  #undo(all: Step[], files: readonly EditedFile[], undoId: ItemId, heads: Heads | undefined): void {
    const writes = new Map(files.map((file) => [file.path, file]));
    for (const [path, steps] of Map.groupBy(all, (step) => step.path)) {
      const undo: Undo = { kind: "undo", undoId, path, steps, write: writes.get(path), heads, isRedone: false };
      for (const step of steps) Object.assign(step, { status: "undone", undoneBy: undo });
      this.#append(undo);
      getOrInsert(this.undos, undoId, () => new Set()).add(undo);
    }
  }

  #redo(steps: readonly Step[], files: readonly EditedFile[]): void {
    const writes = new Map(files.map((file) => [file.path, file]));
    for (const step of steps) {
      const undo = step.undoneBy;
      Object.assign(step, { status: step.wasKept ? "kept" : "pending", undoneBy: undefined });
      if (!undo || undo.isRedone) continue;
      undo.isRedone = true;
      this.#append({ kind: "redo", path: undo.path, undo, write: writes.get(undo.path) });
      const left = this.undos.get(undo.undoId);
      if (left?.delete(undo) && left.size === 0) this.undos.delete(undo.undoId);
    }
  }

  /** The caller is about to change them. */
  #stepsNamed(refs: readonly StepRef[]): Step[] {
    for (const { path } of refs) this.#stale.add(path);
    return refs.flatMap((ref) => this.#steps.get(keyOf(ref)) ?? []);
  }

  #refresh(): void {
    for (const path of this.#stale) {
      const history = this.historyOf(path);
      markShown(history);
      const pending = history.filter(
        (each): each is Step => each.kind === "step" && each.isShown && each.status === "pending",
      );
      if (addUpToNothing(transitionsFor(history, pending))) this.#pending.delete(path);
      else this.#pending.add(path);
    }
    this.#stale.clear();
  }
}
