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
  declined: ["circle-slash", "Left out"],
  disabled: ["circle-slash", "Off"],
};

const SIGNING_IN = "signing in to";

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
  const shown = file.endsWith(".toml") ? document : await vscode.languages.setTextDocumentLanguage(document, "jsonc");
  await vscode.window.showTextDocument(shown);
}

/** Does something that starts the server again, and says how that ended. A start may lead to one more question. */
async function startAndReport(
  client: AppClient,
  prompts: NativePrompts,
  target: Target,
  doing: string,
  start: () => Promise<unknown>,
): Promise<void> {
  const name = withoutIcons(target.name);
  const progress = { location: vscode.ProgressLocation.Window, title: `Code Mode: ${doing} ${name}` };
  try {
    const { state, detail } = await vscode.window.withProgress(progress, () =>
      start().then(() => client.request("mcp/wait", target)),
    );
    if (state === "ready") showStatus(`${name} is ready.`);
    else if (state === "unconfirmed") await review(client, prompts, target);
    // A server that comes to need a sign-in has a notification of its own.
    else if (detail && (state !== "needsSignIn" || doing === SIGNING_IN))
      showWarningWithFix(detail, "Show MCP Servers", "codeMode.showMcpServers");
  } catch (error) {
    if (!(error instanceof CodeModeError && error.code === "cancelled")) throw error;
  }
}

async function review(client: AppClient, prompts: NativePrompts, target: Target): Promise<void> {
  const { fingerprint, title, text, choices } = await client.request("mcp/review", target);
  const labels = choices.map(({ label }) => label);
  const chosen = await prompts.choose(title, text, labels);
  const answer = choices.find(({ label }) => label === chosen)?.answer;
  const confirm = (): Promise<unknown> => client.request("mcp/confirm", { ...target, fingerprint, answer });
  if (answer) await (answer === "decline" ? confirm() : startAndReport(client, prompts, target, "starting", confirm));
}

const signIn = (client: AppClient, prompts: NativePrompts, target: Target): Promise<void> =>
  startAndReport(client, prompts, target, SIGNING_IN, () => client.request("mcp/signIn", target));

function actionsFor(
  client: AppClient,
  prompts: NativePrompts,
  cwd: string,
  { name, source, folder, product, sandbox, state, detail }: McpServerStatus,
): Item[] {
  const target = { cwd, name };
  const isWaiting = state === "unconfirmed" || state === "declined";
  const isConfirmed = folder !== null || product !== null;
  const isSetUp = !isWaiting && state !== "disabled";
  const restart = (): Promise<unknown> => client.request("mcp/restart", target);
  const actions: [isOffered: boolean, label: string, run: Item["run"]][] = [
    [isWaiting, "Review and Start…", () => review(client, prompts, target)],
    [state === "needsSignIn", "Sign In…", () => signIn(client, prompts, target)],
    [state === "failed", "Show Error", () => prompts.choose(`MCP server ${name}`, detail ?? "", ["Close"])],
    [isSetUp, "Restart", () => startAndReport(client, prompts, target, "restarting", restart)],
    [isSetUp && sandbox !== null, "Review Its Sandbox…", () => review(client, prompts, target)],
    [true, "Open Its Configuration", () => openFile(source)],
    [isSetUp, "Forget Its Tokens and Inputs", () => client.request("mcp/signOut", target)],
    [
      isSetUp && (isConfirmed || sandbox !== null),
      isConfirmed ? "Stop and Withdraw Confirmation" : "Withdraw Its Grants",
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
  if (waiting) return (waiting.state === "unconfirmed" ? review : signIn)(client, prompts, { cwd, name: waiting.name });

  const items = servers.map((server): Item => {
    const [icon, words] = STATES[server.state];
    const tools = server.state === "ready" ? `, ${count(server.toolCount, "tool")}` : "";
    const reason = server.state === "failed" || server.state === "disabled" ? server.detail : null;
    return {
      label: `$(${icon}) ${withoutIcons(server.name)}`,
      description: `${words}${tools}${server.sandbox ? `, ${server.sandbox} the sandbox` : ""}`,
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
