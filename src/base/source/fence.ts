import { blank, type MappedSource, originOf, SourceError } from "./mapped-source.ts";

/** A line that opens a fence, or the start of a cell that has its code on that same line. */
const OPENING = /^[ \t]*(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`\r\n]*$|^[ \t]*(`{3,})(?:(js|ts|javascript|typescript)\b)?/im;
const COMMENT_LINE = /^[ \t]*(\/\/|#!).*/gm;
const INLINE_CODE = /`[^`\r\n]+`/g;
/** Text with one of these is code, and must not be dropped as prose. A fence after it may be in a template or comment. */
const SIGN_OF_CODE = /[`{}=]|\/\*|;\s*$|\w\(.*\)\s*$/m;

const isProse = (text: string): boolean => !SIGN_OF_CODE.test(text.replace(COMMENT_LINE, "").replace(INLINE_CODE, ""));

/** Where the closing fence starts: on a line of its own, or else at the very end of the cell. */
function closingOf(code: string, from: number, marker: string): number | undefined {
  const alone = new RegExp(`^[ \\t]*${marker}${marker[0]}*[ \\t]*$`, "gm");
  alone.lastIndex = from;
  const line = alone.exec(code);
  if (line) return line.index;
  const end = code.trimEnd().length - marker.length;
  return end >= from && code.startsWith(marker, end) ? end : undefined;
}

/** Blanks a Markdown fence that holds all of the cell's code, and any prose around it. Gives its language in lower case. */
export function unfence(mapped: MappedSource): { mapped: MappedSource; language: string } {
  const { code } = mapped;
  const opening = OPENING.exec(code);
  if (!opening || !isProse(code.slice(0, opening.index))) return { mapped, language: "" };
  const marker = opening[1] ?? opening[3] ?? "";
  const language = (opening[2] ?? opening[4] ?? "").toLowerCase();
  const start = opening.index + opening[0].length;
  const closing = closingOf(code, start, marker);
  // Tildes with no closing fence are JavaScript's own operator.
  if (closing === undefined && marker.startsWith("~")) return { mapped, language: "" };
  const opened = blank(mapped, 0, start);
  if (closing === undefined) return { mapped: opened, language };

  if (!isProse(code.slice(closing).replace(/^\s*[`~]+/, ""))) {
    const message = "More code follows the fence that closes here. Send all of it in one block, or with no fence.";
    throw new SourceError(message, originOf(mapped, closing));
  }
  return { mapped: blank(opened, closing, code.length), language };
}
