import * as vscode from "vscode";
import type { AppClient } from "../protocol/app-client.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";
import { SAMPLE_CELL } from "../protocol/sample-cell.ts";
import { titleOf } from "../protocol/sidebar.ts";
import type { AppServer } from "../server/app-server.ts";
import type { ApprovalDesk } from "./approvals/desk.ts";
import type { NativePrompts } from "./approvals/prompts.ts";
import { type Attachments, selectionLabel } from "./composer/attachments.ts";
import { runDoctor } from "./doctor.ts";
import { chooseFolder } from "./folders.ts";
import { MCP_COMMANDS } from "./mcp/commands.ts";
import { showError, showRemark, withoutIcons } from "./messages.ts";
import { manageApiKeys } from "./models/api-keys.ts";
import { selectModel } from "./models/select-model.ts";
import { revokeGrants, setUpSandbox } from "./permissions.ts";
import { setHostToken, testConnection } from "./remote-host.ts";
import { REVIEW_COMMANDS } from "./review/palette.ts";
import type { ChangeReview } from "./review/review.ts";
import { importCodexRules, openRules } from "./rules.ts";
import { openScratchCell } from "./scratch-cell.ts";
import type { WindowServer } from "./serve.ts";
import type { EditorSettings } from "./settings.ts";
import type { SidebarView } from "./sidebar-view.ts";
import { THREAD_COMMANDS } from "./thread-commands.ts";
import { openWalkthrough } from "./walkthrough.ts";

export interface CommandPorts {
  server: AppServer;
  client: AppClient;
  runningTurns: ReadonlyMap<ThreadId, TurnId>;
  sidebar: SidebarView;
  attachments: Attachments;
  context: vscode.ExtensionContext;
  approvals: ApprovalDesk;
  prompts: NativePrompts;
  changes: ChangeReview;
  windowServer: WindowServer;
  secrets: vscode.SecretStorage;
  settings: EditorSettings;
  log: vscode.LogOutputChannel;
}

/** The palette. Each name here is `codeMode.NAME` in the manifest. */
const COMMANDS: Record<string, (ports: CommandPorts, ...args: unknown[]) => void | Promise<void>> = {
  newThread: ({ sidebar }) => sidebar.reveal({ type: "showThread", threadId: null }, { preserveFocus: false }),
  showThreads: ({ sidebar }) => sidebar.reveal({ type: "listThreads" }, { preserveFocus: false }),
  focusComposer: ({ sidebar }) => sidebar.reveal({ type: "attach", attachments: [] }, { preserveFocus: false }),
  addToMessage,
  addFilesToMessage,
  interruptTurn,
  terminateCell,
  restartHost,
  testConnection: ({ client }) => testConnection(client),
  setHostToken: ({ settings, secrets, client }) => setHostToken(settings.current["host.url"], secrets, client),
  selectModel: ({ secrets }) => selectModel(secrets),
  setApiKey: ({ secrets }) => manageApiKeys(secrets),
  runSelection,
  runFile,
  runSampleCell: ({ sidebar }) => sidebar.reveal({ type: "runCell", source: SAMPLE_CELL }, { preserveFocus: true }),
  async openScratchCell({ client, context, sidebar: { threadId } }) {
    const cwd = threadId ? (await client.request("thread/read", { threadId })).thread.cwd : await chooseFolder();
    if (cwd !== null) await openScratchCell(client, context.globalStorageUri, cwd);
  },
  openWalkthrough: ({ context }) => openWalkthrough(context.extension),
  setUpSandbox,
  revokeGrants,
  reviewApproval: ({ approvals }) => approvals.review(),
  openRules,
  importCodexRules,
  serveThreads: ({ windowServer }) => windowServer.serve(),
  stopServing: ({ windowServer }) => windowServer.stop(),
  doctor: ({ server }) => runDoctor(server),
  showLog: ({ log }) => log.show(),
  ...THREAD_COMMANDS,
  ...REVIEW_COMMANDS,
  ...MCP_COMMANDS,
};

/** `command` is its id in the manifest. */
export async function runCommand(ports: CommandPorts, command: string, args: unknown[]): Promise<void> {
  try {
    const run = COMMANDS[command.replace("codeMode.", "")];
    if (!run) throw new Error(`There is no command ${command}.`);
    await run(ports, ...args);
  } catch (error) {
    showError(messageOf(error));
  }
}

/** Interrupts the thread on show. Any other is interrupted only once the person has picked it. */
async function interruptTurn({ client, runningTurns, sidebar }: CommandPorts): Promise<void> {
  const turns = [...runningTurns].map(([threadId, turnId]) => ({ threadId, turnId }));
  if (turns.length === 0) return showRemark("no turn is running.");
  let turn = turns.find(({ threadId }) => threadId === sidebar.threadId);
  if (!turn) {
    const { data } = await client.request("thread/list", { limit: 1000 });
    const titles = new Map(data.map((thread) => [thread.id, titleOf(thread)]));
    const items = turns.map((running) => ({
      label: withoutIcons(titles.get(running.threadId) ?? running.threadId),
      running,
    }));
    turn = (await vscode.window.showQuickPick(items, { placeHolder: "The thread to interrupt" }))?.running;
  }
  if (turn) await client.request("turn/interrupt", turn);
}

async function terminateCell({ client }: CommandPorts): Promise<void> {
  const { data } = await client.request("cell/list", {});
  if (data.length === 0) return showRemark("no cell is running.");
  const items = data.map(({ thread, cell }) => ({
    label: `Cell ${cell.cellId}`,
    description: withoutIcons(titleOf(thread)),
    detail: withoutIcons(cell.source.slice(0, 200).replace(/\s+/g, " ")),
    target: { threadId: thread.id, cellId: cell.cellId },
  }));
  const options = { placeHolder: "The cell to terminate", matchOnDescription: true, matchOnDetail: true };
  const picked = await vscode.window.showQuickPick(items, options);
  if (picked) await client.request("cell/terminate", picked.target);
}

async function restartHost({ client }: CommandPorts): Promise<void> {
  const { host } = await client.request("host/restart", {});
  if (host.state === "unavailable")
    throw new CodeModeError("host_unavailable", host.detail ?? "The host did not start.");
  showRemark("the host has restarted.");
}

async function runSelection({ sidebar }: CommandPorts): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const inOrder = editor?.selections.toSorted((a, b) => a.start.compareTo(b.start));
  const source = inOrder?.map((selection) => editor?.document.getText(selection)).join("\n") ?? "";
  if (source.trim() === "") {
    throw new CodeModeError("invalid_input", "Select some JavaScript in an editor, then run it as a cell.");
  }
  await sidebar.reveal({ type: "runCell", source }, { preserveFocus: true });
}

async function runFile(ports: CommandPorts): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor?.selection.isEmpty) return runSelection(ports);
  await ports.sidebar.reveal({ type: "runCell", source: editor.document.getText() }, { preserveFocus: true });
}

/** Attaches the selection, or with none the active file. */
async function addToMessage(ports: CommandPorts): Promise<void> {
  if (!selectionLabel()) return addFilesToMessage(ports, vscode.window.activeTextEditor?.document.uri);
  const attachments = [ports.attachments.selection()];
  await ports.sidebar.reveal({ type: "attach", attachments }, { preserveFocus: false });
}

/** The Explorer passes the file that was clicked, then all that are selected. */
async function addFilesToMessage(ports: CommandPorts, clicked: unknown, selected?: unknown): Promise<void> {
  const uris = [selected, clicked].flat().filter((uri) => uri instanceof vscode.Uri);
  const attachments = uris.filter(({ scheme }) => scheme === "file").map((uri) => ports.attachments.file(uri));
  if (attachments.length === 0)
    throw new CodeModeError("invalid_input", "Open a saved file or select some text, then add it to the message.");
  await ports.sidebar.reveal({ type: "attach", attachments }, { preserveFocus: false });
}
