// Ways to inspect files that never throw or block, for places where a command may have put anything.
import { type Dirent, lstatSync, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { attempt } from "../base/errors.ts";

const MAX_SMALL_FILE_BYTES = 1 << 20;

/** One look at a path, with what was seen as text. That is empty for an entry that is missing. */
export interface Look {
  kind: "entry" | "names" | "entries" | "text";
  path: string;
  seen: string;
  again(): string;
}

let observer: ((look: Look) => void) | undefined;

export const isObserved = (): boolean => observer !== undefined;

/** Tells `onLook` of every look that `compute` takes through this file. */
export function observeLooks<Value>(compute: () => Value, onLook: (look: Look) => void): Value {
  observer = onLook;
  try {
    return compute();
  } finally {
    observer = undefined;
  }
}

function observable<Value>(kind: Look["kind"], read: (path: string) => Value, describe: (value: Value) => string) {
  return (path: string): Value => {
    const value = read(path);
    observer?.({ kind, path, seen: describe(value), again: () => describe(read(path)) });
    return value;
  };
}

/** Differs for another file of the same name, and not for a folder whose content has changed. */
export function identityOf(entry: Stats | undefined): string {
  return entry ? `${entry.ino} ${entry.mode} ${entry.isDirectory() ? entry.birthtimeMs : entry.ctimeMs}` : "";
}

/** Describes a link itself, not what it leads to. */
export const entryAt: (path: string) => Stats | undefined = observable(
  "entry",
  (path) => attempt(() => lstatSync(path, { throwIfNoEntry: false })),
  identityOf,
);

export const entriesOf: (folder: string) => string[] = observable(
  "names",
  (folder) => attempt(() => readdirSync(folder)) ?? [],
  (names) => names.join("/"),
);

/** A folder's entries with their types, apart from its plain files. */
export const nonFilesIn: (folder: string) => Dirent[] = observable(
  "entries",
  (folder) => (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []).filter((entry) => !entry.isFile()),
  (entries) => entries.map((entry) => `${entry.name} ${entry.isDirectory()} ${entry.isSymbolicLink()}`).join("/"),
);

/** The text of a regular file of up to 1 MiB. Anything else gives an empty string. */
export const readSmallFile: (path: string) => string = observable(
  "text",
  (path) => {
    const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
    return (stats?.isFile() && stats.size <= MAX_SMALL_FILE_BYTES && attempt(() => readFileSync(path, "utf8"))) || "";
  },
  String,
);
