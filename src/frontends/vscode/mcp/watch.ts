import * as vscode from "vscode";
import { codeModeHome } from "../../../os/home.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { McpServerStatus } from "../../../protocol/app/mcp.ts";
import { watchFiles } from "../documents.ts";
import { workspaceFolders } from "../folders.ts";
import { showWarningWithFix } from "../messages.ts";

const MENTIONED = "mcpMentioned";
const NEEDS = [
  { state: "unconfirmed", words: "must be confirmed before use", button: "Review…" },
  { state: "needsSignIn", words: "cannot be used until you sign in", button: "Sign In…" },
] as const;

/** Notifies once that a server needs the person, and again only after it has been ready in between. */
function notifyOfWaitingServers(servers: McpServerStatus[], memory: vscode.Memento): void {
  const keyOf = ({ source, name }: McpServerStatus, state: string): string => JSON.stringify([source, name, state]);
  const mentioned = new Set(memory.get<string[]>(MENTIONED));
  for (const { state, words, button } of NEEDS) {
    const waiting = servers.filter((each) => each.state === state && !mentioned.has(keyOf(each, state)));
    for (const each of waiting) mentioned.add(keyOf(each, state));
    for (const each of servers) if (each.state === "ready") mentioned.delete(keyOf(each, state));
    const names = waiting.map(({ name }) => name);
    if (names.length === 0) continue;
    const subject = `Code Mode: the MCP ${names.length === 1 ? "server" : "servers"} ${names.join(", ")}`;
    showWarningWithFix(
      `${subject} ${words}.`,
      button,
      "codeMode.showMcpServers",
      names.length === 1 ? names[0] : undefined,
    );
  }
  void memory.update(MENTIONED, [...mentioned]);
}

/** Keeps the servers' status current as files change. The owner alone rereads them only before each use. */
export function watchMcpServers(client: AppClient, memory: vscode.Memento): vscode.Disposable {
  const refresh = (): void => {
    const [cwd] = workspaceFolders();
    if (cwd !== undefined) client.request("mcp/list", { cwd }).catch(() => {});
  };
  const stopListening = client.listenToEach(({ method, params }) => {
    if (method === "mcp/changed") notifyOfWaitingServers(params.servers, memory);
  });
  return vscode.Disposable.from(
    { dispose: stopListening },
    watchFiles("**/{.mcp.json,.vscode/mcp.json,.codex/config.toml}", refresh),
    watchFiles(new vscode.RelativePattern(codeModeHome(), "mcp.json"), refresh),
    vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    vscode.workspace.onDidChangeWorkspaceFolders(refresh),
  );
}
