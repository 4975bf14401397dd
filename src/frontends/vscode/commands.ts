import type * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { SAMPLE_CELL } from "../../protocol/app/sidebar.ts";
import type { AppServer } from "../../server/app-server.ts";
import type { Activity } from "./activity.ts";
import type { NativePrompts } from "./approvals/prompts.ts";
import type { ReviewApproval } from "./approvals/queue.ts";
import { runCell, runFile, runSelection, terminateCell } from "./cell-commands.ts";
import type { Attachments } from "./composer/attachments.ts";
import { addFilesToMessage, addToMessage } from "./composer/commands.ts";
import { showCustomisations } from "./customisations.ts";
import { showDoctorReport } from "./doctor.ts";
import { DoubleClicks } from "./double-clicks.ts";
import { reviewHooks } from "./hooks.ts";
import { restartHost, setHostToken, testConnection } from "./host-commands.ts";
import { openMcpConfiguration, showMcpServers } from "./mcp/commands.ts";
import { chooseExtensionTools } from "./mcp/extension-tools.ts";
import { showError } from "./messages.ts";
import { manageApiKeys } from "./models/api-keys.ts";
import { selectModel } from "./models/select-model.ts";
import { revokeGrants } from "./permissions.ts";
import { remoteHostAccess } from "./remote-host.ts";
import { decideFiles, openChangedFile, restoreToTurn, wholeThread } from "./review/commands.ts";
import type { ChangeReview } from "./review/review.ts";
import { importCodexRules, openRules } from "./rules.ts";
import { setUpSandbox } from "./sandbox-setup.ts";
import { runSavedCell } from "./saved-cells.ts";
import { openScratchCell } from "./scratch-cell.ts";
import type { EditorSettings } from "./settings.ts";
import type { SidebarView } from "./sidebar-view.ts";
import * as threads from "./thread-commands.ts";
import { openWalkthrough } from "./walkthrough.ts";
import type { WindowServer } from "./window-server.ts";

/** The parts of the extension in one window. Each command below names those that it needs. */
export interface WindowParts {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  settings: EditorSettings;
  server: AppServer;
  client: AppClient;
  activity: Activity;
  sidebar: SidebarView;
  attachments: Attachments;
  reviewApproval: ReviewApproval;
  prompts: NativePrompts;
  changes: ChangeReview;
  windowServer: WindowServer;
}

type Command = (parts: WindowParts, ...args: unknown[]) => unknown;

function onThread(run: (target: threads.Target, client: AppClient, sidebar: SidebarView) => Promise<void>): Command {
  return async ({ client, sidebar }, row) => run(await threads.targetThread(client, sidebar, row), client, sidebar);
}

/** Every command. Each name here is `codeMode.NAME` in the manifest. */
export const COMMANDS: Record<string, Command> = {
  newThread: ({ sidebar }) => sidebar.reveal({ type: "showThread", threadId: null }),
  showThreads: ({ sidebar }) => sidebar.reveal({ type: "listThreads" }),
  interruptTurn: ({ client, activity, sidebar }) => threads.interruptTurn(client, activity.turns, sidebar.threadId),
  renameThread: onThread(threads.renameThread),
  forkThread: onThread(threads.forkThread),
  exportThread: onThread(threads.exportThread),
  archiveThread: onThread(threads.archiveThread),
  unarchiveThread: onThread(threads.unarchiveThread),
  deleteThread: onThread(threads.deleteThread),

  focusComposer: ({ sidebar }) => sidebar.reveal({ type: "attach", attachments: [] }),
  addToMessage: ({ sidebar, attachments }) => addToMessage(sidebar, attachments),
  // The Explorer passes the file that was clicked, then all that are selected.
  addFilesToMessage: ({ sidebar, attachments }, clicked, selected) =>
    addFilesToMessage(sidebar, attachments, [selected, clicked].flat()),

  runSelection: ({ sidebar }) => runSelection(sidebar),
  runFile: ({ sidebar }) => runFile(sidebar),
  runSampleCell: ({ sidebar }) => runCell(sidebar, SAMPLE_CELL),
  runSavedCell: ({ client, sidebar }) => runSavedCell(client, sidebar),
  openScratchCell: ({ client, context, sidebar }) =>
    openScratchCell(client, context.globalStorageUri, sidebar.threadId),
  terminateCell: ({ client }) => terminateCell(client),

  reviewChanges: ({ changes, sidebar }) => changes.open(wholeThread(sidebar.threadId)),
  keepChanges: ({ changes, sidebar }) => changes.keep(wholeThread(sidebar.threadId)),
  undoChanges: ({ changes, sidebar }) => changes.undo(wholeThread(sidebar.threadId)),
  keepShown: ({ changes }) => changes.decideActiveDiff("keep"),
  undoShown: ({ changes }) => changes.decideActiveDiff("undo"),
  keepFiles: ({ changes, sidebar }) => decideFiles("keep", changes, sidebar.threadId),
  undoFiles: ({ changes, sidebar }) => decideFiles("undo", changes, sidebar.threadId),
  keepHunk: ({ changes }, button) => changes.hunks.decide("keep", button),
  undoHunk: ({ changes }, button) => changes.hunks.decide("undo", button),
  nextHunk: ({ changes, sidebar }, button) => changes.hunks.go(1, button, () => wholeThread(sidebar.threadId)),
  previousHunk: ({ changes, sidebar }, button) => changes.hunks.go(-1, button, () => wholeThread(sidebar.threadId)),
  redoChanges: ({ changes, sidebar }) => changes.redo((changes.activeDiff ?? wholeThread(sidebar.threadId)).threadId),
  restoreToTurn: ({ client, changes, sidebar }) => restoreToTurn(client, changes, wholeThread(sidebar.threadId)),
  openChangedFile: ({ changes }) => openChangedFile(changes),

  reviewApproval: ({ reviewApproval }) => reviewApproval(),
  setUpSandbox: ({ server }) => setUpSandbox(server.app.sandboxStatus, false),
  installSandbox: ({ server }) => setUpSandbox(server.app.sandboxStatus, true),
  revokeGrants,
  openRules,
  importCodexRules,

  selectModel: ({ context }) => selectModel(context.secrets),
  setApiKey: ({ context }) => manageApiKeys(context.secrets),
  reviewHooks: ({ client, prompts }, name) => reviewHooks(client, prompts, name),
  showCustomisations: ({ client }) => showCustomisations(client),
  showMcpServers: ({ client, prompts, settings }, name) => showMcpServers(client, prompts, settings, name),
  openMcpConfiguration,
  chooseExtensionTools: ({ settings }) => chooseExtensionTools(settings.current),

  restartHost: ({ client, settings, context }) => restartHost(client, settings.current, remoteHostAccess(context)),
  testConnection: ({ client }) => testConnection(client),
  setHostToken: ({ settings, context, client }) => setHostToken(settings.current["host.url"], context.secrets, client),
  serveThreads: ({ windowServer, sidebar: { threadId }, settings }) =>
    windowServer.serve(threadId ? { threadId } : settings.current),
  stopServing: ({ windowServer }) => windowServer.stop(),
  openWalkthrough: ({ context }) => openWalkthrough(context.extension),
  doctor: ({ server }) => showDoctorReport(server),
  showLog: ({ log }) => log.show(),
};

/** These run each time, however quickly they are repeated. Any other command runs once for a double click. */
const REPEATABLE = new Set([
  // A key steps through the hunks.
  "keepHunk",
  "undoHunk",
  "nextHunk",
  "previousHunk",
  // A second view or list only takes the place of the first.
  "newThread",
  "showThreads",
  "focusComposer",
  "selectModel",
  "setApiKey",
  "showMcpServers",
  // The selection may have changed. `runCell` has its own check, by the cell's source.
  "addToMessage",
  "runSelection",
  "runFile",
]);
const clicks = new DoubleClicks();

/** `command` is its id in the manifest. */
export async function runCommand(parts: WindowParts, command: string, args: unknown[]): Promise<void> {
  try {
    const name = command.replace("codeMode.", "");
    const run = COMMANDS[name];
    if (!run) throw new Error(`There is no command ${command}.`);
    if (REPEATABLE.has(name) || !clicks.isRepeat([name, args])) await run(parts, ...args);
  } catch (error) {
    showError(messageOf(error));
  }
}
