// One file's steps and undos, in order, and which of them an undo has to take back.
import type { Origin, ReviewFile } from "../../protocol/app/changes.ts";
import type { ItemId } from "../../protocol/ids.ts";
import type { EditedFile, Heads, Version } from "../change-records.ts";

/** What one edit, command or hunk did to one file. */
export interface Step extends EditedFile {
  kind: "step";
  id: ItemId;
  origins: readonly Origin[];
  /** Its place among all of the thread's steps. */
  order: number;
  unattributed: boolean;
  /** Where git's HEAD was. Version 1 did not record it. */
  heads: Heads | undefined;
  status: ReviewFile["status"];
  /** Stays set through an undo, so that a redo makes the step kept again. */
  wasKept?: boolean;
  undoneBy?: Undo | undefined;
  /** Whether a review shows it: it is neither replaced by parts, nor a part of what has been undone whole. */
  isShown: boolean;
  /** For a part: the steps that were split. */
  splitFrom?: readonly Step[];
  /** See the record `stepsSplit`. */
  sparing?: Version | undefined;
  /** See the record `editSaved`. */
  savedAs?: string;
}

/** What one undo did to one file. */
export interface Undo {
  kind: "undo";
  undoId: ItemId;
  path: string;
  steps: Step[];
  /** Absent if the file needed no write. */
  write: EditedFile | undefined;
  heads: Heads | undefined;
  isRedone: boolean;
}

/** What one redo did to one file. */
export interface Redo extends Pick<Undo, "path" | "write"> {
  kind: "redo";
  undo: Undo;
}

export type FileHistory = (Step | Undo | Redo)[];

/** One change of a file from a version to the next. */
export type Transition = Pick<Step, "before" | "after" | "sparing" | "savedAs">;

export function sameVersion(one: Version, other: Version): boolean {
  if (one.type === "uncopied" || one.type !== other.type) return false;
  return !("hash" in one && "hash" in other) || one.hash === other.hash;
}

export const modeOf = (version: Version): number | undefined => ("mode" in version ? version.mode : undefined);

/** A version with no mode, such as unsaved text, matches any. */
export function sameMode(one: Version, other: Version): boolean {
  const [first, second] = [modeOf(one), modeOf(other)];
  return first === undefined || second === undefined || first === second;
}

export function totalLines(changes: readonly Pick<EditedFile, "lines">[]): { added: number; removed: number } {
  const sum = (count: "added" | "removed"): number =>
    changes.reduce((all, { lines }) => all + (lines?.[count] ?? 0), 0);
  return { added: sum("added"), removed: sum("removed") };
}

/** The steps that were really made, for a step or a part of some. */
export const originalsOf = (step: Step): Step[] => step.splitFrom?.flatMap(originalsOf) ?? [step];

/**
 * The changes to take back in order to undo `steps`. Whatever else lies between them is somebody else's, and stays.
 *
 * A step and its undo cancel out, and so do an undo and its redo, unless one of these changes came between the two. Then
 * both are included: otherwise undoing this one would bring an undone step back, or leave a redone one. The undo of one
 * of their hunks is always included.
 */
export function transitionsFor(history: FileHistory, steps: readonly Step[]): Transition[] {
  const chosen = new Set(steps);
  const included = new Set<FileHistory[number]>(steps);
  const isHunk = (step: Step): boolean => !!step.splitFrom && originalsOf(step).every((each) => chosen.has(each));
  const places = new Map(history.map((entry, at) => [entry, at]));
  // What is included may lie between another pair.
  for (let size = 0; size < included.size;) {
    size = included.size;
    let latest = -1;
    const isInterrupted = (first: Step | Undo): boolean => (places.get(first) ?? Infinity) < latest;
    for (const [at, entry] of history.entries()) {
      if (entry.kind === "undo" && !entry.isRedone && entry.steps.some((step) => isInterrupted(step) || isHunk(step)))
        for (const each of [entry, ...entry.steps.filter((step) => !isHunk(step))]) included.add(each);
      const isTheirs = entry.kind === "redo" && entry.undo.steps.some((step) => included.has(step) || isHunk(step));
      if (isTheirs && isInterrupted(entry.undo)) included.add(entry.undo).add(entry);
      if (included.has(entry)) latest = at;
    }
  }
  return history.flatMap((entry) => (included.has(entry) ? (entry.kind === "step" ? entry : (entry.write ?? [])) : []));
}

/** Whether the changes follow one another, and end where they began. */
export function addUpToNothing(transitions: readonly Transition[]): boolean {
  return transitions.every(({ after }, at) => {
    const next = (transitions[at + 1] ?? (transitions[0] as Transition)).before;
    return sameVersion(after, next) && sameMode(after, next);
  });
}

/** Sets `isShown`. A split holds while all of its steps do, and none of them is undone. */
export function markShown(history: FileHistory): void {
  const holds = new Map<Step, boolean>();
  for (const step of history) {
    if (step.kind !== "step") continue;
    const splitHolds = step.splitFrom?.every((each) => holds.get(each) && each.status !== "undone") ?? true;
    holds.set(step, splitHolds);
    step.isShown = splitHolds;
    if (splitHolds) for (const each of step.splitFrom ?? []) each.isShown = false;
  }
}
