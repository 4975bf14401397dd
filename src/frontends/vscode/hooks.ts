import * as vscode from "vscode";
import { revealHidden } from "../../base/reveal.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { HOOK_CHOICES, HookChoice, type HookStatus, hookState, hookWarning } from "../../protocol/app/hooks.ts";
import type { NativePrompts } from "./approvals/prompts.ts";
import { chooseFolder } from "./folders.ts";
import { showStatus, withoutIcons } from "./messages.ts";
import { pickOne } from "./quick-input.ts";

const ICONS = { sandbox: "check", unconfined: "unlock", off: "circle-slash" };

function itemOf(hook: HookStatus): vscode.QuickPickItem & { hook: HookStatus } {
  return {
    label: `$(${hook.choice ? ICONS[hook.choice] : "shield"}) ${withoutIcons(revealHidden(hook.name))}`,
    description: hookState(hook),
    detail: withoutIcons(vscode.workspace.asRelativePath(hook.source)),
    hook,
  };
}

/** Lets the person confirm a hook, let it out of the sandbox or turn it off. The list of all customisations passes a `name`. */
export async function reviewHooks(client: AppClient, prompts: NativePrompts, name: unknown): Promise<void> {
  const cwd = await chooseFolder();
  if (cwd === null) return;
  const { hooks } = await client.request("hook/list", { cwd });
  if (hooks.length === 0) return showStatus("there are no hooks for this folder.");
  const [named, ...others] = hooks.filter((each) => each.name === name);
  const options = { placeHolder: "Pick a hook to choose how it runs", matchOnDetail: true };
  const hook = named && others.length === 0 ? named : (await pickOne(hooks.map(itemOf), options))?.hook;
  if (!hook) return;

  const quoted = revealHidden(hook.text).replaceAll(/^/gm, "│ ");
  const text = `${quoted}\nin ${revealHidden(hook.source)}\n\n${hookWarning(hook)}`;
  const label = await prompts.choose("How should this hook run?", text, Object.values(HOOK_CHOICES));
  const choice = HookChoice.options.find((each) => HOOK_CHOICES[each] === label);
  if (!choice) return;
  await client.request("hook/choose", { cwd, id: hook.id, choice });
  showStatus(`from the next turn on, the hook ${choice === "off" ? "is " : ""}${hookState({ ...hook, choice })}.`);
}
