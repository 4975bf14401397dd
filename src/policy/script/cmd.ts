// Finds what may be commands in the line that `cmd /c` runs. The result allows nothing, so it ignores quotes, and finds
// too many rather than too few.

import { type Command, literal, type Word } from "./command.ts";

/** What can stand before a command: a redirect, a condition, or the keyword of a loop or a call. */
const LEAD_IN =
  /^([\s@,;=]|\d?>>?\s*\S+|if\s+(\/i\s+)?(not\s+)?((exist|defined|errorlevel)\s+\S+|\S+?\s*==\s*\S+|\S+\s+(equ|neq|lss|leq|gtr|geq)\s+\S+)|(else|do|call)\b|start(\s+\/\w+)*\s)/i;
/** A quoted path in a condition is one word, whatever it holds. */
const QUOTED_OPERAND = /(\bexist\s+)"[^"]*"/gi;

function withoutLeadIn(text: string): string {
  let rest = text;
  for (let lead; (lead = LEAD_IN.exec(rest));) rest = rest.slice(lead[0].length);
  return rest;
}

export function commandsOfCmd(args: readonly Word[]): Command[] {
  const line = args.map(({ text }, at) => (/^exist$/i.test(args[at - 1]?.text ?? "") ? "path" : text)).join(" ");
  const [, script = ""] = /\/[ckr](.*)/is.exec(line) ?? [];
  return script
    .replace(QUOTED_OPERAND, "$1path")
    .replace(/["^]|\d?>&\d/g, "")
    .split(/[&|()\r\n]/)
    .map((text) => withoutLeadIn(text).match(/\/?[^\s/]+/g) ?? [])
    .filter((words) => words.length > 0)
    .map((words) => ({ words: words.map(literal) }));
}
