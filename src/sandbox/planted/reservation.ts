// A mount can protect only what exists. So a protected name that is missing is reserved while commands run: whatever
// appears there is set aside, and the person is asked. Threads can share a folder, so a process has one list of them.
import { basename } from "node:path";
import { attempt, messageOf } from "../../base/errors.ts";
import { getOrInsert } from "../../base/maps.ts";
import { entriesOf, entryAt } from "../../os/files.ts";
import { contains } from "../../os/paths.ts";
import type { KeepQuestion } from "../launch/launcher.ts";
import { previewOf } from "./preview.ts";
import { findStrays, type Moved, putBack, setAside } from "./set-aside.ts";

/** A folder that is still empty does no harm, and the command is probably about to fill it. */
const EMPTY_FOLDER_MS = 500;
/** A save that never reports its end stops holding up the checks after this long. */
const MAX_SAVE_MS = 5000;
const RUNS = "Git, the editor or an agent may run what it holds.";

/** A command that could create the name. */
export interface Suspect {
  /** `CODE_MODE_HOME`, where things are set aside. */
  readonly home: string;
  /** Whether a call waits for it. Otherwise it runs in the background. */
  isAwaited(): boolean;
  /** Gives false for a no, and where nobody answers. */
  ask(question: KeepQuestion): Promise<boolean>;
  /** Adds a line to its output. */
  print(text: string): void;
  /** Tells the person and the model. */
  tell(text: string): void;
  stop(): void;
}

const reservations = new Map<string, Reservation>();
/** The paths that the editor or an edit tool is writing now. */
const saves = new Set<readonly string[]>();
const saveListeners = new Set<(paths: readonly string[]) => void>();
const overlap = (one: string, other: string): boolean => contains(one, other) || contains(other, one);

export class Reservation {
  readonly name: string;
  /** What the person saved, allowed or chose to keep there. */
  confirmed: string[] = [];
  /** Set until the open question is answered, and the answer has been acted on. */
  #asking: { about: Suspect; done: Promise<void> } | undefined;
  /** Each has whether it has already been told that the name is protected. */
  readonly #suspects = new Map<Suspect, boolean>();
  /** What the open question is about. Empty if that still stands in its place. */
  #moved: Moved[] = [];

  private constructor(name: string) {
    this.name = name;
  }

  static hold(name: string, suspect: Suspect): Reservation {
    const reservation = getOrInsert(reservations, name, () => new Reservation(name));
    reservation.confirmed = reservation.confirmed.filter((path) => entryAt(path));
    reservation.#suspects.set(suspect, false);
    return reservation;
  }

  release(suspect: Suspect): void {
    this.#suspects.delete(suspect);
    if (this.#suspects.size === 0) reservations.delete(this.name);
  }

  /** The open question, if it is about this command. */
  questionAbout(suspect: Suspect): Promise<void> | undefined {
    return this.#asking?.about === suspect ? this.#asking.done : undefined;
  }

  /** Acts on what has appeared. Returns whether to look again soon, which `isLast` rules out. */
  check(isLast: boolean): boolean {
    const strays = findStrays(this.name, this.confirmed);
    if (strays.length === 0 || (this.#asking && this.#moved.length === 0)) return false;
    const isBeingSaved = saves.values().some((paths) => paths.some((path) => overlap(path, this.name)));
    if (isBeingSaved && !isLast) return true;
    if (!isLast && strays.every(isNewAndEmpty)) return true;
    const left = isBeingSaved ? findStrays(this.name, [...this.confirmed, ...[...saves].flat()]) : strays;
    if (left.length > 0) this.#found(left);
    return false;
  }

  #found(strays: readonly string[]): void {
    const all = [...this.#suspects.keys()];
    const awaited = all.filter((suspect) => suspect.isAwaited());
    const suspects = awaited.length > 0 ? awaited : all;
    const repeaters = suspects.filter((suspect) => this.#suspects.get(suspect));
    const newest = suspects.at(-1);
    if (!newest) return;
    for (const suspect of suspects) this.#suspects.set(suspect, true);
    // With no command awaited, it is as likely that the person made it, unless it is part of a git folder.
    const asksFirst = !this.name.includes("/.git/") && awaited.length === 0 && repeaters.length === 0 && !this.#asking;
    if (!asksFirst) {
      if (!this.#setAside(strays, newest)) return suspects.forEach((suspect) => suspect.stop());
      for (const suspect of suspects) {
        const isStopped = repeaters.includes(suspect);
        const how = isStopped ? "was created again, so the command was stopped" : "was set aside";
        suspect.print(`${this.name} ${how}. It is a protected name, which only the user can let a command create.`);
        if (isStopped) suspect.stop();
      }
    }
    this.#asking ??= { about: newest, done: this.#ask(newest, strays).finally(() => (this.#asking = undefined)) };
  }

  /** Returns whether nothing of them is left in place. */
  #setAside(strays: readonly string[], suspect: Suspect): boolean {
    try {
      for (const stray of strays) this.#moved.push(setAside(stray, suspect.home));
      return true;
    } catch (error) {
      // The command itself may have just removed it.
      if (findStrays(this.name, this.confirmed).length === 0) return true;
      suspect.tell(
        `${this.name} appeared while a command ran, and could not be set aside: ${messageOf(error)}. ${RUNS}`,
      );
      return false;
    }
  }

  async #ask(suspect: Suspect, strays: readonly string[]): Promise<void> {
    const isInPlace = this.#moved.length === 0;
    const places = isInPlace ? strays.map((path) => ({ from: path, to: path })) : this.#moved;
    const preview = places.map(({ from, to }) => attempt(() => previewOf(to, basename(from)))).join("\n");
    const why = isInPlace
      ? `It appeared while a command ran in the background. Unless you made it, have it set aside. ${RUNS}`
      : `It appeared while a command ran, and has been set aside. ${RUNS}`;
    const keeps = await suspect.ask({ path: this.name, preview, why });
    if (keeps) this.confirmed = [this.name];
    else this.#setAside(findStrays(this.name, this.confirmed), suspect);
    // The newest first, since it is the command's last word on a file.
    const moved = this.#moved.splice(0).reverse();
    const left = keeps ? moved.filter((each) => !putBack(each)) : moved;
    if (keeps) suspect.print(`The user chose to keep ${this.name}, so it is in its place.`);
    for (const { from, to } of left) suspect.tell(`${from} appeared while a command ran, and was moved to ${to}.`);
  }
}

function isNewAndEmpty(path: string): boolean {
  const entry = entryAt(path);
  return !!entry?.isDirectory() && Math.abs(Date.now() - entry.ctimeMs) < EMPTY_FOLDER_MS && !entriesOf(path).length;
}

export const isReserved = (name: string): boolean => reservations.has(name);

/** Whether a command may have planted this file. Nothing may be loaded from it until the person has confirmed it. */
export function isUnconfirmed(path: string): boolean {
  const isOpen = ({ name, confirmed }: Reservation): boolean =>
    contains(name, path) && !confirmed.some((each) => contains(each, path));
  return reservations.values().some(isOpen);
}

/** Marks paths as the person's own, so that they are never set aside. */
export function confirm(paths: readonly string[]): void {
  for (const reservation of reservations.values()) {
    const own = paths.filter((path) => overlap(path, reservation.name) && !reservation.confirmed.includes(path));
    reservation.confirmed.push(...own);
  }
}

/** Tells `listener` of each save as it begins. Gives a function that ends that. */
export function onSave(listener: (paths: readonly string[]) => void): () => void {
  saveListeners.add(listener);
  return () => void saveListeners.delete(listener);
}

/** Call it before the editor or an edit tool writes these paths, and call the result afterwards. */
export function beginSave(paths: readonly string[]): () => void {
  const save = [...paths];
  const end = (): void => {
    clearTimeout(overdue);
    if (saves.delete(save) && reservations.size > 0) confirm(save.filter((path) => entryAt(path)));
  };
  const overdue = setTimeout(end, MAX_SAVE_MS).unref();
  saves.add(save);
  for (const listener of saveListeners) listener(save);
  return end;
}
