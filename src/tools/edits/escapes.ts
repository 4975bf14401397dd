// In a cell's string, and in JSON, an escape that was meant for the file becomes a control character instead.

/** `written` finds the escape, unless its backslash is itself escaped. */
const ESCAPES = [
  { escape: "\\b", name: "a backspace", code: "\\x08", made: /[\b]/, written: /(?<!\\)(?:\\\\)*\\b/ },
  // A form feed on a line of its own is a page break.
  { escape: "\\f", name: "a form feed", code: "\\x0c", made: /\f(?:.|(?<=.\f))/, written: /(?<!\\)(?:\\\\)*\\f/ },
  { escape: "\\v", name: "a vertical tab", code: "\\x0b", made: /\v/, written: /(?<!\\)(?:\\\\)*\\v/ },
];

function describe(text: string, at: number, name: string, escape: string): string {
  const line = text.slice(0, at).split("\n").length;
  return (
    `line ${line} would hold ${name}. The likely cause is ${escape} in a string or template literal. ` +
    `Write \\${escape} to put ${escape} in the file.`
  );
}

/**
 * Why `text` must not be written, if it has a control character that the file, `old`, has none of. All but a NUL can be
 * part of a text, so they are refused only if the call's `source` has their escape.
 */
export function strayEscapeIn(text: string, old: string | undefined, source: string | undefined): string | undefined {
  if (text.includes("\0") && !old?.includes("\0"))
    return `${describe(text, text.indexOf("\0"), "a NUL character", "\\0")} For a binary file, use a command.`;
  for (const { escape, name, code, made, written } of ESCAPES) {
    const at = text.search(made);
    if (at >= 0 && source !== undefined && !made.test(old ?? "") && written.test(source))
      return `${describe(text, at, name, escape)} If you do mean the character, write ${code} in a cell.`;
  }
  return undefined;
}
