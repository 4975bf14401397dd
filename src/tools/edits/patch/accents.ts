// Unicode spells an accented letter as one character (NFC), or as a letter and a combining mark (NFD). Both look the
// same, and a model writes NFC whichever the file has.
import { isAscii } from "../../../base/text.ts";

export type Span = [from: number, to: number];

const WORD = /[\p{L}\p{M}\p{N}]+/gu;
/** The most characters that NFD makes of a single one. */
const MAX_DECOMPOSED = 4;

/** Whether this offset is between a letter and its accent. */
export function splitsLetter(text: string, at: number): boolean {
  if (!(text.charCodeAt(at) >= 0x300)) return false;
  const before = text.slice(Math.max(0, at - MAX_DECOMPOSED), at);
  return (before + text.charAt(at)).normalize().length <= before.normalize().length;
}

/** Turns ascending offsets in the decomposed form of `text` into its own. Undefined for one inside a character. */
function offsetsIn(text: string): (decomposed: number) => number | undefined {
  let [own, passed] = [0, 0];
  return (decomposed) => {
    while (passed < decomposed) {
      let end = own + Math.ceil((decomposed - passed) / MAX_DECOMPOSED);
      if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      passed += text.slice(own, end).normalize("NFD").length;
      own = end;
    }
    return passed === decomposed ? own : undefined;
  };
}

/** The spans of `text` that `find` gives once both it and `wanted` have their accents decomposed. */
export function spansInAnyForm(text: string, wanted: string, find: (text: string, wanted: string) => Span[]): Span[] {
  const [startOf, endOf] = [offsetsIn(text), offsetsIn(text)];
  return find(text.normalize("NFD"), wanted.normalize("NFD")).flatMap(([start, end]): Span[] => {
    const [from, to] = [startOf(start), endOf(end)];
    return from === undefined || to === undefined ? [] : [[from, to]];
  });
}

/**
 * Respells the words that were `written` in another form than the file's `actual` text has. To most programs the two
 * are different names, so a word that an edit only repeats has to keep its bytes.
 */
export function respellerFor(actual: string, written: string): (fresh: string) => string {
  if (actual === written || isAscii(actual)) return (fresh) => fresh;
  const inFile = new Set(actual.match(WORD));
  const forms = new Map([...inFile].map((word) => [word.normalize(), word]));
  const misspelled = new Set(written.match(WORD)?.filter((word) => !inFile.has(word)));
  return (fresh) => fresh.replace(WORD, (word) => (misspelled.has(word) && forms.get(word.normalize())) || word);
}
