import { homedir } from "node:os";
import * as vscode from "vscode";
import { count } from "../../base/text.ts";
import { contains } from "../../os/paths.ts";
import { isFolder } from "../../os/workspace-folder.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { CUSTOMISATION_NOUNS, type Customisation } from "../../protocol/app/customisations.ts";
import { chooseFolder } from "./folders.ts";
import { withoutIcons } from "./messages.ts";
import { pickOne } from "./quick-input.ts";

const ICONS = { loaded: "check", skipped: "circle-slash", failed: "error" };
/** The kinds that have a list of their own, where they can be confirmed. */
const MANAGED_BY: Partial<Record<Customisation["kind"], string>> = {
  hook: "codeMode.reviewHooks",
  mcpServer: "codeMode.showMcpServers",
};

type Item = vscode.QuickPickItem & { entry?: Customisation };

function itemOf(entry: Customisation): Item {
  const path = vscode.workspace.asRelativePath(entry.source);
  const file = contains(homedir(), path) ? `~${path.slice(homedir().length)}` : path;
  return {
    label: `$(${ICONS[entry.state]}) ${withoutIcons(entry.name)}`,
    description: file === entry.name ? "" : withoutIcons(file),
    // The row has one line for the reason, and shows the file already.
    detail: withoutIcons(entry.detail.startsWith(`${file} `) ? `It${entry.detail.slice(file.length)}` : entry.detail),
    entry,
  };
}

/** What was not loaded comes first, since that is what people look for. */
function itemsOf(entries: readonly Customisation[]): Item[] {
  if (entries.length === 0) {
    const detail = "Skills go in .agents/skills, commands in .claude/commands, and agents in .claude/agents.";
    return [{ label: "Nothing was found", detail }];
  }
  const groups = Map.groupBy(
    entries.toSorted((a, b) => Number(a.state === "loaded") - Number(b.state === "loaded")),
    ({ state, kind }) => (state === "loaded" ? CUSTOMISATION_NOUNS[kind] : undefined),
  );
  return [...groups].flatMap(([noun, group]) => [
    {
      label: noun ? count(group.length, noun) : `${group.length} not loaded`,
      kind: vscode.QuickPickItemKind.Separator,
    },
    ...group.map(itemOf),
  ]);
}

/** Lists what was loaded, from where, and why anything was skipped. Picking one opens its file. */
export async function showCustomisations(client: AppClient): Promise<void> {
  const cwd = await chooseFolder();
  if (cwd === null) return;
  const { data } = await client.request("customisation/list", { cwd });
  const placeHolder = "Instructions, skills, commands, agents, hooks and servers. Pick one to open it.";
  const picked = await pickOne(itemsOf(data), { placeHolder, matchOnDescription: true, matchOnDetail: true });
  if (!picked?.entry) return;
  const { kind, name, source, state } = picked.entry;
  const manager = state === "skipped" && MANAGED_BY[kind];
  if (manager) await vscode.commands.executeCommand(manager, name);
  else
    await vscode.commands.executeCommand(
      isFolder(source) ? "revealInExplorer" : "vscode.open",
      vscode.Uri.file(source),
    );
}
