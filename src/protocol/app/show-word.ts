import { revealHidden } from "./questions.ts";

/** A word of a command, for a person to read: it shows where the word ends, and what would hide or reorder text. */
export function showWord(word: string): string {
  return /^[\w@%+=:,./${}~-]+$/.test(word) ? word : revealHidden(JSON.stringify(word));
}
