// In a cell's string, and in JSON, an escape that was meant for the file becomes a control character instead,
// or loses its backslash.
import { isPatch } from "./patch/parse.ts";

/** `written` finds the escape, unless its backslash is itself escaped. */
const ESCAPES = [
  { escape: "\\b", name: "a backspace", code: "\\x08", made: /[\b]/, written: /(?<!\\)(?:\\\\)*\\b/ },
  // A form feed on a line of its own is a page break.
  { escape: "\\f", name: "a form feed", code: "\\x0c", made: /\f(?:.|(?<=.\f))/, written: /(?<!\\)(?:\\\\)*\\f/ },
  { escape: "\\v", name: "a vertical tab", code: "\\x0b", made: /\v/, written: /(?<!\\)(?:\\\\)*\\v/ },
];

/** What follows a backslash in a pattern or a Windows path, and is no escape in a string: `"\d"` is `"d"`. */
const NO_ESCAPE = String.raw`A-Zac-eg-mo-qswyz.()[\]*+?|^`;
const MAY_LOSE_BACKSLASH = new RegExp(String.raw`\\[${NO_ESCAPE}]`);
/** What ends a stretch of a string that is written as it is spelled. */
const BREAK = new RegExp(String.raw`\\[^${NO_ESCAPE}]|[\r\n]`);
const MIN_STRETCH_LENGTH = 4;
const MAX_STRETCHES = 100;

/** A cell may write thousands of files. */
let latest = { source: "", stretches: [] as string[] };

/** The stretches of the strings in `source` that lose a backslash. */
async function stretchesIn(source: string): Promise<string[]> {
  if (!MAY_LOSE_BACKSLASH.test(source) || isPatch(source)) return [];
  const strings = (await import("../../base/source/strings.ts")).stringsIn(source);
  const parts = strings.flatMap((string) => string.split(BREAK)).filter((part) => part.includes("\\"));
  // A patch's lines are written without their plus.
  const distinct = new Set(parts.map((part) => part.replace(/^\+/, "").trim()));
  return [...distinct].filter(({ length }) => length >= MIN_STRETCH_LENGTH).slice(0, MAX_STRETCHES);
}

async function lostBackslashIn(text: string, old: string, source: string): Promise<string | undefined> {
  if (source !== latest.source) latest = { source, stretches: await stretchesIn(source) };
  for (const spelled of latest.stretches) {
    const made = spelled.replaceAll("\\", "");
    const at = text.indexOf(made);
    if (at < 0 || text.includes(spelled) || old.includes(spelled) || old.includes(made)) continue;
    const [escape = ""] = /\\./.exec(spelled) ?? [];
    return describe(text, at, "lose a backslash", escape);
  }
  return undefined;
}

function describe(text: string, at: number, outcome: string, escape: string): string {
  const line = text.slice(0, at).split("\n").length;
  return (
    `line ${line} would ${outcome}. The likely cause is ${escape} in a string or template literal. ` +
    `Write \\${escape} to put ${escape} in the file.`
  );
}

/**
 * Why `text` must not be written, if it has a control character that the file, `old`, has none of. All but a NUL can be
 * part of a text, so they are refused only if the call's `source` has their escape. So is a line of the source that
 * arrives without its backslash.
 */
export async function strayEscapeIn(
  text: string,
  old: string | undefined,
  source: string | undefined,
): Promise<string | undefined> {
  if (text.includes("\0") && !old?.includes("\0"))
    return `${describe(text, text.indexOf("\0"), "hold a NUL character", "\\0")} For a binary file, use a command.`;
  for (const { escape, name, code, made, written } of ESCAPES) {
    const at = text.search(made);
    if (at >= 0 && source !== undefined && !made.test(old ?? "") && written.test(source))
      return `${describe(text, at, `hold ${name}`, escape)} If you do mean the character, write ${code} in a cell.`;
  }
  return source === undefined ? undefined : lostBackslashIn(text, old ?? "", source);
}
