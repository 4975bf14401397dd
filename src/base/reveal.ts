/** Invisible and control characters, and spaces that a shell does not split on. Not tab or newline. */
const HIDDEN = /(?![\t\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Spells out the characters that could make a command or path look like another one. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** A word of a command, for a person to read: it shows where the word ends, and what would hide or reorder text. */
export function showWord(word: string): string {
  return /^[\w@%+=:,./${}~-]+$/.test(word) ? word : revealHidden(JSON.stringify(word));
}
