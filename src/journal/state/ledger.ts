import type { ChangeState, InterruptedEdit, ReviewFile, ReviewScope } from "../../protocol/app/changes.ts";
import type { ItemId } from "../../protocol/ids.ts";
import type { ChangeRecord, EditBegun, EditedFile, StepRef } from "../change-records.ts";

/** One edit's change to one file. */
export interface Step extends EditedFile, Pick<EditBegun, "id" | "turnId" | "cellId"> {
  status: ReviewFile["status"];
  /** Stays set through an undo, so that a redo makes the step kept again. */
  wasKept?: boolean;
  /** See the record `editSaved`. */
  savedAs?: string;
}

export function inScope(scope: ReviewScope, { id, turnId, cellId }: Pick<Step, "id" | "turnId" | "cellId">): boolean {
  if (scope.type === "turn") return turnId === scope.turnId;
  if (scope.type === "cell") return cellId === scope.cellId;
  return scope.type === "thread" || id === scope.itemId;
}

const keyOf = ({ id, path }: StepRef): string => `${id} ${path}`;

/** What a thread's records say of its edits. It touches no file. */
export class Ledger {
  /** Begun and not ended: running now, or cut short by a crash. */
  readonly open = new Map<ItemId, EditBegun>();
  /** Each undo that has ended, with the files that it wrote. */
  readonly undos = new Map<ItemId, EditBegun>();
  readonly #steps = new Map<string, Step>();
  /** How many steps are pending, for each path that has any. */
  readonly #pending = new Map<string, number>();
  readonly #interrupted = new Map<ItemId, { summary: InterruptedEdit; steps: Step[] }>();
  readonly #byPath = new Map<string, Step[]>();
  #revision = 0;

  get state(): ChangeState {
    const unsettled = [...this.#interrupted.values()].filter(({ steps }) =>
      steps.some(({ status }) => status === "pending"),
    );
    const interrupted = unsettled.map(({ summary }) => summary);
    return { revision: this.#revision, pendingFiles: this.#pending.size, interrupted };
  }

  /** Oldest first. */
  steps(): Step[] {
    return [...this.#steps.values()];
  }

  /** Oldest first. */
  stepsOf(path: string): readonly Step[] {
    return this.#byPath.get(path) ?? [];
  }

  find(step: StepRef): Step | undefined {
    return this.#steps.get(keyOf(step));
  }

  /** These steps and the other halves of their moves, oldest first. */
  withPartners(steps: readonly Step[]): Step[] {
    const wanted = new Set(steps.flatMap((step) => [step, step.partner && this.find({ ...step, path: step.partner })]));
    return this.steps().filter((step) => wanted.has(step));
  }

  /** These steps, and the pending ones that they build on. */
  withEarlier(steps: readonly Step[]): Step[] {
    const [chosen, paths] = [new Set(steps), new Set<string>()];
    for (const step of this.steps().reverse()) {
      const halves = [step.path, step.partner ?? step.path];
      if (step.status === "pending" && halves.some((path) => paths.has(path))) chosen.add(step);
      if (chosen.has(step)) for (const path of halves) paths.add(path);
    }
    return [...chosen];
  }

  /** The paths of these steps that a later step, not among them and not undone, has changed again. */
  overtaken(steps: readonly Step[]): Set<string> {
    const [chosen, begun, overtaken] = [new Set(steps), new Set<string>(), new Set<string>()];
    for (const step of this.#steps.values()) {
      if (chosen.has(step)) begun.add(step.path);
      else if (step.status !== "undone" && begun.has(step.path)) overtaken.add(step.path);
    }
    return overtaken;
  }

  hasEdited(path: string): boolean {
    return this.#byPath.has(path);
  }

  apply(record: ChangeRecord): void {
    if (record.type === "editBegun") return void this.open.set(record.id, record);
    this.#revision++;
    if (record.type === "editsKept") this.#settle(record.steps, "kept");
    else if (record.type === "editEnded") this.#end(record.id, new Set(record.unwritten));
    else Object.assign(this.find(record.step) ?? {}, { savedAs: record.savedAs });
  }

  #end(id: ItemId, unwritten: ReadonlySet<string>): void {
    const edit = this.open.get(id);
    if (!edit) return;
    this.open.delete(id);
    const { turnId, cellId, settles } = edit;
    const files = edit.files.filter(({ path }) => !unwritten.has(path));
    if (settles) {
      const steps = settles.steps.filter(({ path }) => !unwritten.has(path));
      this.#settle(steps, settles.as);
      if (settles.as === "undone") this.undos.set(id, { ...edit, files, settles: { ...settles, steps } });
      return;
    }
    const steps = files.map((file): Step => ({ ...file, id, turnId, cellId, status: "pending" }));
    for (const step of steps) {
      this.#steps.set(keyOf(step), step);
      if (!this.#byPath.get(step.path)?.push(step)) this.#byPath.set(step.path, [step]);
      this.#countPending(step.path, 1);
    }
    if (unwritten.size > 0 && steps.length > 0)
      this.#interrupted.set(id, { summary: { itemId: id, written: steps.length, total: edit.files.length }, steps });
  }

  #settle(refs: readonly StepRef[], as: "kept" | "undone" | "redone"): void {
    for (const step of refs.flatMap((ref) => this.find(ref) ?? [])) {
      step.wasKept ||= as === "kept";
      const status = as === "undone" ? as : step.wasKept ? "kept" : "pending";
      this.#countPending(step.path, Number(status === "pending") - Number(step.status === "pending"));
      step.status = status;
    }
  }

  #countPending(path: string, more: number): void {
    const count = (this.#pending.get(path) ?? 0) + more;
    if (count > 0) this.#pending.set(path, count);
    else this.#pending.delete(path);
  }
}
