import { setImmediate } from "node:timers/promises";
import * as vscode from "vscode";
import { VERSION } from "../../base/version.ts";
import type { RemotePorts } from "../../cells/hosts/providers.ts";
import type { McpPorts } from "../../mcp/servers.ts";
import type { ModelResolver } from "../../models/model.ts";
import { codeModeHome } from "../../os/home.ts";
import { AppServer } from "../../server/app-server.ts";
import { CodexDialect } from "../codex/dialect.ts";
import { Activity } from "./activity.ts";
import { ApprovalDesk } from "./approvals/queue.ts";
import { NativePrompts } from "./approvals/prompts.ts";
import { EditorBuffers } from "./buffers.ts";
import { type CommandPorts, runCommand } from "./commands.ts";
import { Answers } from "./composer/editor-requests.ts";
import { workspaceFolders } from "./folders.ts";
import { ExtensionTools } from "./mcp/extension-tools.ts";
import { signInPorts } from "./mcp/sign-in.ts";
import { watchMcpServers } from "./mcp/watch.ts";
import { resolveModel } from "./models/resolve.ts";
import { remotePorts } from "./remote-host.ts";
import { ChangeReview } from "./review/review.ts";
import { versionReader } from "./review/versions.ts";
import { showRuleProblems } from "./rules.ts";
import { WindowServer } from "./window-server.ts";
import { EditorSettings } from "./settings.ts";
import { SidebarView } from "./sidebar-view.ts";
import { StatusBar } from "./status-bar.ts";
import { EditorTools } from "./tools/editor-tools.ts";

/** What `standby.ts` passes on, once all of the extension is loaded. */
export interface Started {
  run(command: string, args: unknown[]): Promise<void>;
  showView(view: vscode.WebviewView): void;
  readVersion(uri: vscode.Uri): Promise<string | undefined>;
  close(): Promise<void>;
}

/** All of this runs for the first time, and so slowly, which is why it lets the event loop turn on its way. */
export async function start(context: vscode.ExtensionContext): Promise<Started> {
  const editor = new Editor(context);
  await setImmediate();
  const server = new AppServer({
    home: codeModeHome(),
    binDir: context.asAbsolutePath("dist/bin"),
    settings: () => editor.settings.current,
    resolveModel: editor.resolveModel,
    remote: editor.remote,
    dialect: (connection, app) => new CodexDialect(connection, app),
    isTrusted: editor.isTrusted,
    hidden: editor.ownData,
    buffers: editor.buffers,
    extraTools: editor.tools.all,
    toolSources: [editor.extensionTools],
    mcp: editor.mcp,
    workspaceFolders: editor.folders,
    log: editor.log,
  });
  return editor.attach(server);
}

/** VS Code as the owner needs it (a log, settings and models), and the views that it gives the owner in turn. */
class Editor {
  readonly log = vscode.window.createOutputChannel("Code Mode", { log: true });
  readonly settings = new EditorSettings(this.log);
  readonly resolveModel: ModelResolver = (id) => resolveModel(id, this.#context.secrets);
  readonly isTrusted = (): boolean => vscode.workspace.isTrusted;
  readonly folders = workspaceFolders;
  readonly tools: EditorTools;
  readonly buffers = new EditorBuffers((paths) => this.tools.filesWritten(paths));
  readonly extensionTools = new ExtensionTools(() => this.settings.current);
  readonly remote: RemotePorts;
  readonly mcp: McpPorts;
  /** The editor's `User` folder, with its settings and every extension's state, wherever it was told to keep it. */
  readonly ownData: string[];
  readonly #context: vscode.ExtensionContext;

  constructor(context: vscode.ExtensionContext) {
    this.#context = context;
    this.tools = new EditorTools(context.asAbsolutePath("dist/bin"));
    this.remote = remotePorts(context);
    this.mcp = { signIn: signInPorts(context.secrets) };
    this.ownData = [vscode.Uri.joinPath(context.globalStorageUri, "..", "..").fsPath];
    context.subscriptions.push(this.settings, this.tools);
  }

  async attach(server: AppServer): Promise<Started> {
    const { log, settings } = this;
    const context = this.#context;
    const client = server.connectInProcess();
    const clientInfo = { name: "vscode", version: VERSION };
    await client.request("initialize", { clientInfo, capabilities: { allThreads: true } });
    await setImmediate();

    const prompts = new NativePrompts((badge) => sidebar.setBadge(badge));
    const approvals = new ApprovalDesk(client, prompts);
    const changes = new ChangeReview(client);
    const answers = new Answers(context, this.ownData);
    const sidebar: SidebarView = new SidebarView({
      context,
      server,
      client,
      settings,
      answers,
      review: (id) => approvals.review(id),
      handleChanges: (request) => changes.handle(request),
    });
    const activity = new Activity();
    const statusBar = new StatusBar(activity, settings);
    activity.watch(client, {
      changed: () => statusBar.update(),
      turnEnded() {
        sidebar.turnEnded();
        // It ticks off a step of the walkthrough.
        void vscode.commands.executeCommand("setContext", "codeMode.hasEndedTurn", true);
      },
    });
    const windowServer = new WindowServer({
      server,
      log,
      settings: () => settings.current,
      threadId: () => sidebar.threadId,
    });
    approvals.start();
    this.tools.watchCommands(client);
    context.subscriptions.push(
      prompts,
      windowServer,
      statusBar,
      { dispose: server.watchHost((host) => statusBar.update(host)) },
      sidebar.register(),
      changes.start(() => sidebar.filesChanged()),
      showRuleProblems(context.asAbsolutePath("dist/bin"), log),
      watchMcpServers(client, context.workspaceState),
      settings.onDidChange(() => server.settingsChanged()),
    );
    const commandPorts: CommandPorts = {
      server,
      client,
      runningTurns: activity.turns,
      attachments: answers.attachments,
      context,
      sidebar,
      approvals,
      prompts,
      changes,
      windowServer,
      secrets: context.secrets,
      settings,
      log,
    };
    return {
      run: (command, args) => runCommand(commandPorts, command, args),
      showView: (view) => sidebar.resolveWebviewView(view),
      readVersion: versionReader(client),
      close: () => server.close(),
    };
  }
}
