const MIN_LENGTH = 16;
/** Hexadecimal text has few kinds of character, so chance alone can give it few changes. */
const HEXADECIMAL = /(?=[a-f-]{0,40}\d)(?=[\d-]{0,40}[a-f])(?:[\da-f]{20}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})/i;
/** Where the kind of character changes inside a word, other than after the capital that starts it. */
const CHANGE = /[a-z](?=[A-Z\d])|[A-Z](?=\d|[A-Z][a-z])|\d(?=[A-Za-z])/g;
/** Random letters and digits change kind at about half of their characters, and names in code at under a fifth. */
const MIN_CHANGES = 6;
const MAX_CHARACTERS_PER_CHANGE = 4.5;

/** Whether a machine seems to have made this up, unlike `claude-3-5-sonnet-20241022` or `getUserById2`. */
export function looksRandom(text: string): boolean {
  if (text.length < MIN_LENGTH) return false;
  const changes = text.match(CHANGE)?.length ?? 0;
  return changes >= Math.max(MIN_CHANGES, text.length / MAX_CHARACTERS_PER_CHANGE) || HEXADECIMAL.test(text);
}
