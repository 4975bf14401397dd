// `code-mode hooks`: lists the hooks of this folder, and takes the person's choice for them.
import { invalid } from "../../base/errors.ts";
import { revealHidden } from "../../base/reveal.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { HookChoice, type HookStatus, hookState, hookWarning } from "../../protocol/app/hooks.ts";
import { RUN_UNCONFINED } from "../../protocol/app/workspace-code.ts";
import { canAsk, printLines, printMessage, printOutput, readYes, shownPath, stripControls } from "./console.ts";

/** The script's lines start with a bar, so that none can pass for another hook. */
function describe(hook: HookStatus): string {
  const text = revealHidden(hook.text).replaceAll(/^/gm, "  │ ");
  return `${hook.id}  ${hookState(hook)}  ${revealHidden(shownPath(hook.source))}\n${text}\n`;
}

/** With no terminal, as in CI, naming the hook by its id counts as consent: the id is a hash of the hook. */
async function confirmUnconfined(hook: HookStatus): Promise<boolean> {
  printLines(describe(hook) + hookWarning(hook));
  if (!canAsk()) return true;
  printLines(`[y] ${RUN_UNCONFINED}  [n] Leave It as It Is`);
  return readYes();
}

export async function reviewHooks(client: AppClient, [word, ...ids]: readonly string[]): Promise<boolean> {
  const cwd = process.cwd();
  const { hooks, skipped } = await client.request("hook/list", { cwd });
  if (word === undefined) {
    // A fault's message names its file already.
    const left = skipped.map(({ source, name, why, isFault }) =>
      isFault ? `Skipped: ${why}\n` : `Skipped ${name} of ${shownPath(source)}. ${why}\n`,
    );
    printOutput(stripControls([...hooks.map(describe), ...left].join("")));
    if (hooks.length > 0) printMessage(`To choose how one runs: code-mode hooks ${HookChoice.options.join("|")} ID...`);
    else printMessage("There are no hooks for this folder.");
    return true;
  }

  const choice = HookChoice.parse(word);
  const named = ids.map((id) => {
    const hook = hooks.find((each) => each.id === id.toLowerCase());
    if (hook) return hook;
    throw invalid(`No hook has the id ${id}. An id changes with its entry, so run code-mode hooks again.`);
  });
  for (const hook of named) {
    if (choice === "unconfined" && !(await confirmUnconfined(hook))) continue;
    await client.request("hook/choose", { cwd, id: hook.id, choice });
    printMessage(`${hook.id}: ${hookState({ ...hook, choice })}.`);
  }
  return true;
}
