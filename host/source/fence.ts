import { blank } from "./draft.ts";
import type { Draft } from "./draft.ts";

/** A fence may follow one comment, such as the client's `// @exec:` line. */
const OPENING = /^(\s*(?:\/\/.*[\r\n]\s*)?)(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`\r\n]*(?=[\r\n])/;

/** Blanks a Markdown fence that holds the whole cell, and gives its language in lower case. */
export function unfence(draft: Draft): { draft: Draft; language: string } {
  const [opening = "", before = "", marker = "", language = ""] = OPENING.exec(draft.code) ?? [];
  if (opening === "") return { draft, language };

  const end = draft.code.trimEnd().length;
  let closing = end;
  while (closing > opening.length && draft.code[closing - 1] === marker[0]) closing--;
  const closed = end - closing >= marker.length;
  // Tildes with no closing fence are JavaScript's own operator.
  if (!closed && marker.startsWith("~")) return { draft, language: "" };
  const opened = blank(draft, before.length, opening.length);
  return { draft: closed ? blank(opened, closing, end) : opened, language: language.toLowerCase() };
}
