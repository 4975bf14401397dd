import { mkdir, writeFile } from "node:fs/promises";
import * as vscode from "vscode";
import { CodeModeError, codeOf, invalid } from "../../../base/errors.ts";
import { count } from "../../../base/text.ts";
import { userConfigFile } from "../../../mcp/config-file.ts";
import { codeModeHome } from "../../../os/home.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { McpServerStatus } from "../../../protocol/app/mcp.ts";
import type { NativePrompts } from "../approvals/prompts.ts";
import { workspaceFolders } from "../folders.ts";
import { showStatus, showWarningWithFix, withoutIcons } from "../messages.ts";
import { pickOne } from "../quick-input.ts";
import type { EditorSettings } from "../settings.ts";
import { chooseExtensionTools } from "./extension-tools.ts";

const TEMPLATE = `{
  "servers": {
    // "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "\${workspaceFolder}"] },
    // "tracker": { "url": "https://example.com/mcp", "approval": "ask", "tools": { "search": "allow" } },
  }
}
`;

const STATES: Record<McpServerStatus["state"], [icon: string, words: string]> = {
  unconfirmed: ["shield", "Needs your confirmation"],
  starting: ["loading~spin", "Starting"],
  needsSignIn: ["key", "Needs sign-in"],
  ready: ["check", "Ready"],
  failed: ["error", "Failed"],
  disabled: ["circle-slash", "Off"],
};

type Target = { cwd: string; name: string };
type Item = vscode.QuickPickItem & { run(): unknown };

async function pickAndRun(items: Item[], placeHolder: string): Promise<void> {
  await (await pickOne(items, { placeHolder }))?.run();
}

export async function openMcpConfiguration(): Promise<void> {
  const file = userConfigFile(codeModeHome());
  await mkdir(codeModeHome(), { recursive: true, mode: 0o700 });
  await writeFile(file, TEMPLATE, { flag: "wx", mode: 0o600 }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
  await openFile(file);
}

async function openFile(file: string): Promise<void> {
  const document = await vscode.workspace.openTextDocument(file);
  await vscode.window.showTextDocument(await vscode.languages.setTextDocumentLanguage(document, "jsonc"));
}

async function confirm(client: AppClient, prompts: NativePrompts, target: Target): Promise<void> {
  const { fingerprint, text } = await client.request("mcp/review", target);
  if (await prompts.choose(`Start the workspace's MCP server ${target.name}?`, text, ["Start Server"]))
    await client.request("mcp/confirm", { ...target, fingerprint });
}

async function signIn(client: AppClient, target: Target): Promise<void> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Code Mode: signing in" };
  try {
    await vscode.window.withProgress(progress, () => client.request("mcp/signIn", target));
  } catch (error) {
    if (error instanceof CodeModeError && error.code === "cancelled") return;
    throw error;
  }
  const { servers } = await client.request("mcp/list", { cwd: target.cwd });
  const { state, detail } = servers.find(({ name }) => name === target.name) ?? {};
  if (state === "ready") showStatus(`${withoutIcons(target.name)} is ready.`);
  else if (detail) showWarningWithFix(detail, "Show MCP Servers", "codeMode.showMcpServers");
}

function actionsFor(
  client: AppClient,
  prompts: NativePrompts,
  cwd: string,
  { name, source, folder, state, detail }: McpServerStatus,
): Item[] {
  const target = { cwd, name };
  const isSetUp = state !== "unconfirmed" && state !== "disabled";
  const actions: [isOffered: boolean, label: string, run: Item["run"]][] = [
    [state === "unconfirmed", "Review and Start…", () => confirm(client, prompts, target)],
    [state === "needsSignIn", "Sign In…", () => signIn(client, target)],
    [state === "failed", "Show Error", () => prompts.choose(`MCP server ${name}`, detail ?? "", ["Close"])],
    [isSetUp, "Restart", () => client.request("mcp/restart", target)],
    [true, "Open Its Configuration", () => openFile(source)],
    [isSetUp, "Forget Its Tokens and Inputs", () => client.request("mcp/signOut", target)],
    [
      isSetUp && folder !== null,
      "Stop and Withdraw Confirmation",
      () => client.request("mcp/confirm", { ...target, fingerprint: null }),
    ],
  ];
  return actions.flatMap(([isOffered, label, run]) => (isOffered ? { label, run } : []));
}

/** Lists the servers. A notification passes a server's `name`, to go straight to its confirmation or sign-in. */
export async function showMcpServers(
  client: AppClient,
  prompts: NativePrompts,
  settings: EditorSettings,
  name: unknown,
): Promise<void> {
  const [cwd] = workspaceFolders();
  if (cwd === undefined) throw invalid("MCP servers start with a workspace. Open a folder.");
  const { servers } = await client.request("mcp/list", { cwd });
  const waiting = servers.find((each) => each.name === name && ["unconfirmed", "needsSignIn"].includes(each.state));
  if (waiting)
    return waiting.state === "unconfirmed"
      ? confirm(client, prompts, { cwd, name: waiting.name })
      : signIn(client, { cwd, name: waiting.name });

  const items = servers.map((server): Item => {
    const [icon, words] = STATES[server.state];
    const tools = server.state === "ready" ? `, ${count(server.toolCount, "tool")}` : "";
    const reason = server.state === "failed" || server.state === "disabled" ? server.detail : null;
    return {
      label: `$(${icon}) ${withoutIcons(server.name)}`,
      description: `${words}${tools}`,
      detail: withoutIcons(reason ?? vscode.workspace.asRelativePath(server.source)),
      run: () => pickAndRun(actionsFor(client, prompts, cwd, server), `MCP server ${server.name}`),
    };
  });
  items.push(
    { label: "$(add) Add or Edit Your Servers", run: openMcpConfiguration },
    { label: "$(extensions) Choose Other Extensions' Tools", run: () => chooseExtensionTools(settings.current) },
  );
  await pickAndRun(items, "MCP servers");
}
