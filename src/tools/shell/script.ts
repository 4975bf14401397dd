// A command's `env` and `stdin` as shell text, so that policy, the question and the card have them as if they had been
// written in the command.

import type { Mask } from "../../base/mask.ts";
import { clip, formatNumber } from "../../base/text.ts";
import { IS_WINDOWS } from "../../os/windows.ts";

/** About as much as `cmd` can hold. */
const MAX_SHOWN_STDIN = 130_000;
const SINGLE_COMMAND = /^[^;&|<(#\n]*$/;

/** Text as it stands between single quotes. PowerShell takes typographic quotes for plain ones. */
export function inSingleQuotes(text: string): string {
  return IS_WINDOWS ? text.replace(/['\u2018-\u201b]/g, "$&$&") : text.replaceAll("'", "'\\''");
}

/** The script that runs. Its own shell sets the variables, so they cannot act on the programs that confine it. */
export function withVariables(
  cmd: string,
  variables: readonly [name: string, value: string | number | boolean][],
): string {
  const assignments = variables.map(([name, value]) => {
    const quoted = `'${inSingleQuotes(String(value))}'`;
    return IS_WINDOWS ? `$env:${name} = ${quoted}; ` : `export ${name}=${quoted}; `;
  });
  return assignments.join("") + cmd;
}

/** The script with its input as a here-document. It is only shown: the command gets the exact bytes through a pipe. */
export function showWithStdin(script: string, stdin: string, mask: Mask): string {
  // Masked first, since the mask would miss half a secret.
  const whole = stdin.length > MAX_SHOWN_STDIN ? mask.apply(stdin) : stdin;
  const hidden = whole.length - MAX_SHOWN_STDIN;
  const body =
    clip(whole, MAX_SHOWN_STDIN) + (hidden > 0 ? ` (${formatNumber(hidden)} more characters are not shown)` : "");
  // Neither text may seem to start or end the document.
  const taken = new Set(`${script}\n${body}`.match(/STDIN\d*/g));
  let delimiter = "STDIN";
  for (let number = 2; taken.has(delimiter); number++) delimiter = `STDIN${number}`;
  const reader = SINGLE_COMMAND.test(script) ? script : `{ ${script}\n}`;
  return `${reader} <<'${delimiter}'\n${body}${body.endsWith("\n") ? "" : "\n"}${delimiter}`;
}
