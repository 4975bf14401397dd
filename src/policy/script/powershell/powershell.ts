import { type Analysis, ANY_WORDS, type Command } from "../command.ts";
import { readLiteralScript } from "./literal.ts";
import { cmdletOf } from "./names.ts";
import { splitRoughly } from "./rough.ts";

/** The commands that are known not to be batch files. */
const NO_BATCH_FILE = /^(git|rg|(get|select|where|write)-\w+|.*\.exe)$/;

/**
 * A name such as `npm` may be a batch file, whose arguments cmd.exe reads again. It expands `%NAME%` anywhere, and
 * obeys operators and escapes in a word with no space, since PowerShell passes that without quotes.
 */
function meansMoreToCmd({ words }: Command): boolean {
  const [program = "", ...args] = words.map(({ text }) => text);
  if (NO_BATCH_FILE.test(cmdletOf(program))) return false;
  return /%.*%/s.test(args.join(" ")) || args.some((arg) => !arg.includes(" ") && /[&|<>]|\^[a-z]/i.test(arg));
}

export function readPowerShell(script: string): Analysis {
  const analysis = readLiteralScript(script) ?? splitRoughly(script);
  if (analysis.commands.some(meansMoreToCmd)) analysis.doubt ??= "a batch file would take an argument for code";
  for (const { words, isPiped } of analysis.commands) {
    if (!isPiped || cmdletOf(words[0]?.text ?? "") !== "remove-item") continue;
    // Its input names more paths, as with `xargs rm`.
    words.push(ANY_WORDS);
    analysis.plain = false;
  }
  return analysis;
}
