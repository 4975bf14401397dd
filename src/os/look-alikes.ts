// Names that look the same can differ: macOS and some archives write "é" as "e" and an accent, and put a narrow
// no-break space in a screenshot's name. A model types the usual form, whichever it was shown.

import { entriesOf } from "./files.ts";

/** The same string for names that look the same. */
export function lookOf(name: string): string {
  return name.normalize("NFC").replace(/[\u00a0\u2007\u202f]/g, " ");
}

/** The other entries of `folder` whose names look like `name`. */
export function lookAlikesIn(folder: string, name: string): string[] {
  const look = lookOf(name);
  // Most names have one spelling only, and their folder need not be listed.
  if (look === name && look === look.normalize("NFD") && !look.includes(" ")) return [];
  return entriesOf(folder).filter((entry) => entry !== name && lookOf(entry) === look);
}

/** A name as a string literal that shows how it is spelled. */
export function spelledOut(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
