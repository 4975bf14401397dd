import { CodeModeError } from "../../base/errors.ts";
import { listSome } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { savedCellCall } from "../../protocol/app/saved-cells.ts";
import { identifierOf } from "../../protocol/host/names.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printMessage, printOutput, stripControls } from "./console.ts";
import { readInput } from "./input.ts";
import { runCells } from "./run.ts";
import type { TerminalRun } from "./terminal-run.ts";

const NONE = "There are no saved cells here. They are files in .code-mode/tools, or in tools in CODE_MODE_HOME.";
/** The place in the two lines that call the saved cell, which the person never saw. */
const CALLER_PLACE = /\n {2}at line 1, column \d+\n {2}1 \|.*\n.*/;

/** `code-mode tool` with no name. Returns whether no file is broken. */
export async function listSavedCells(client: AppClient): Promise<boolean> {
  const { cells, skipped } = await client.request("savedCell/list", { cwd: process.cwd() });
  for (const { name, hint, description } of cells)
    printOutput(stripControls(`${`${name} ${hint}`.trimEnd()}\n  ${description}\n`));
  for (const { why } of skipped) printMessage(why);
  if (cells.length + skipped.length === 0) printMessage(NONE);
  return !skipped.some(({ isBroken }) => isBroken);
}

/** `code-mode tool NAME [INPUT]`. Returns whether it succeeded. */
export async function runSavedCell(run: TerminalRun, threadId: ThreadId): Promise<boolean> {
  const [given = "", ...words] = run.invocation.operands;
  const name = identifierOf(given);
  const { cells, skipped } = await run.client.request("savedCell/list", { cwd: process.cwd() });
  const cell = cells.find((each) => each.name === name);
  if (!cell) {
    const names = cells.map((each) => each.name);
    const missing = names.length > 0 ? `There is no saved cell ${given}. There are: ${listSome(names, 20)}.` : NONE;
    throw new CodeModeError("not_found", skipped.find((each) => each.name === name)?.why ?? missing);
  }
  const typed = words.join(" ");
  const source = savedCellCall(cell, typed === "-" ? await readInput("-") : typed);
  const explain = (error: string): string => error.replace(CALLER_PLACE, "").replace(/^Error: /, "");
  return runCells(run, threadId, [{ source, explain }]);
}
