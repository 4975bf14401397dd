import type * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ThreadId, TurnId } from "../../protocol/ids.ts";
import type { AppServer } from "../../server/app-server.ts";
import type { ApprovalDesk } from "./approvals/queue.ts";
import type { NativePrompts } from "./approvals/prompts.ts";
import { CELL_COMMANDS } from "./cell-commands.ts";
import type { Attachments } from "./composer/attachments.ts";
import { ATTACH_COMMANDS } from "./composer/commands.ts";
import { runDoctor } from "./doctor.ts";
import { restartHost, setHostToken, testConnection } from "./host-commands.ts";
import { MCP_COMMANDS } from "./mcp/commands.ts";
import { showError } from "./messages.ts";
import { manageApiKeys } from "./models/api-keys.ts";
import { selectModel } from "./models/select-model.ts";
import { revokeGrants, setUpSandbox } from "./permissions.ts";
import { REVIEW_COMMANDS } from "./review/commands.ts";
import type { ChangeReview } from "./review/review.ts";
import { importCodexRules, openRules } from "./rules.ts";
import type { WindowServer } from "./window-server.ts";
import type { EditorSettings } from "./settings.ts";
import type { SidebarView } from "./sidebar-view.ts";
import { interruptTurn, THREAD_COMMANDS } from "./thread-commands.ts";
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
export const COMMANDS: Record<string, (ports: CommandPorts, ...args: unknown[]) => void | Promise<void>> = {
  newThread: ({ sidebar }) => sidebar.reveal({ type: "showThread", threadId: null }, { preserveFocus: false }),
  showThreads: ({ sidebar }) => sidebar.reveal({ type: "listThreads" }, { preserveFocus: false }),
  focusComposer: ({ sidebar }) => sidebar.reveal({ type: "attach", attachments: [] }, { preserveFocus: false }),
  interruptTurn,
  restartHost: ({ client }) => restartHost(client),
  testConnection: ({ client }) => testConnection(client),
  setHostToken: ({ settings, secrets, client }) => setHostToken(settings.current["host.url"], secrets, client),
  selectModel: ({ secrets }) => selectModel(secrets),
  setApiKey: ({ secrets }) => manageApiKeys(secrets),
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
  ...ATTACH_COMMANDS,
  ...CELL_COMMANDS,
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
