// Finds files by name in any letter case, since a repository moves between file systems that mind it and ones that do not.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entriesOf } from "./files.ts";

const LARGE_FOLDER = 200;

/** Gives the entries of one folder that have this name. */
type Lookup = (name: string) => string[];

/**
 * Every model request looks for instructions, so an agent for each file of a folder would cost the square of its size.
 * A large folder is therefore listed again only after a millisecond for each entry.
 */
const recent = new Map<string, Lookup>();

export function lookupIn(folder: string): Lookup {
  const known = recent.get(folder);
  if (known) return known;
  const entries = entriesOf(folder);
  const byLowerCase = Map.groupBy(entries.toSorted(), (entry) => entry.toLowerCase());
  const listed: Lookup = (name) => byLowerCase.get(name.toLowerCase()) ?? [];
  if (entries.length > LARGE_FOLDER) {
    recent.set(folder, (name) => checked(folder, listed(name), name));
    setTimeout(() => recent.delete(folder), entries.length).unref();
  }
  return listed;
}

/** Corrects an old listing, so that only a new file with an unusual spelling is found late. */
function checked(folder: string, listed: string[], name: string): string[] {
  const exists = (entry: string): boolean => !!attempt(() => lstatSync(join(folder, entry), { throwIfNoEntry: false }));
  const left = listed.filter(exists);
  return left.length > 0 ? left : [name].filter(exists);
}

/** What these names lead to below `folder`. */
export function pathsInAnyCase(folder: string, [name = "", ...rest]: string[], lookup = lookupIn(folder)): string[] {
  const paths = lookup(name).map((entry) => join(folder, entry));
  return rest.length === 0 ? paths : paths.flatMap((path) => pathsInAnyCase(path, rest));
}
