import * as vscode from "vscode";
import { VERSION } from "../../base/version.ts";
import { otherProductsFiles } from "../../mcp/other-products.ts";
import { digest } from "../../os/digest.ts";
import { codeModeHome } from "../../os/home.ts";
import { AppServer } from "../../server/app-server.ts";
import { CodexDialect } from "../codex/dialect.ts";
import { Activity } from "./activity.ts";
import { NativePrompts } from "./approvals/prompts.ts";
import { askAboutApprovals } from "./approvals/queue.ts";
import { editorBuffers } from "./buffers.ts";
import { type CallChatTool, chatTools } from "./chat-tools.ts";
import { runCommand, type WindowParts } from "./commands.ts";
import { Attachments } from "./composer/attachments.ts";
import { DraftImages } from "./composer/draft-images.ts";
import { DraftStore } from "./composer/draft-store.ts";
import { editorRequestHandler } from "./composer/editor-requests.ts";
import { SavedMemory } from "./composer/memory.ts";
import { workspaceFolders } from "./folders.ts";
import { followHostSettings } from "./host-switch.ts";
import { extensionTools } from "./mcp/extension-tools.ts";
import { editorSignIn } from "./mcp/sign-in.ts";
import { watchMcpServers } from "./mcp/watch.ts";
import { resolveModel } from "./models/access.ts";
import { followProxySettings } from "./proxy.ts";
import { remoteHostAccess } from "./remote-host.ts";
import { versionChanged } from "./review/refresh.ts";
import { ChangeReview } from "./review/review.ts";
import { readVersion } from "./review/versions.ts";
import { showRuleProblems } from "./rules.ts";
import { scratchFolder } from "./scratch-cell.ts";
import { EditorSettings } from "./settings.ts";
import { SidebarView } from "./sidebar-view.ts";
import { showStatusBar } from "./status-bar.ts";
import { notifyOfThreadNews } from "./thread-news.ts";
import { EditorTools } from "./tools/editor-tools.ts";
import { WindowServer } from "./window-server.ts";

/** The loaded extension, to which the stubs registered at activation forward their calls. */
export interface LoadedExtension {
  run(command: string, args: unknown[]): Promise<void>;
  showView(view: vscode.WebviewView): void;
  callChatTool: CallChatTool;
  readVersion(uri: vscode.Uri): Promise<string | undefined>;
  onDidChangeVersion: vscode.Event<vscode.Uri>;
  close(): Promise<void>;
}

/** Builds the owner on VS Code's log, settings, models and documents, and then the views of it. */
export async function start(context: vscode.ExtensionContext): Promise<LoadedExtension> {
  const binDir = context.asAbsolutePath("dist/bin");
  const log = vscode.window.createOutputChannel("Code Mode", { log: true });
  const settings = new EditorSettings(log);
  const tools = new EditorTools(binDir);
  context.subscriptions.push(settings, tools, followProxySettings());
  // VS Code's `User` folder holds its settings and every extension's state. Its place depends on how VS Code was started.
  const userFolder = vscode.Uri.joinPath(context.globalStorageUri, "..", "..").fsPath;
  const remote = remoteHostAccess(context);
  const server = new AppServer({
    home: codeModeHome(),
    binDir,
    log,
    settings: () => settings.current,
    resolveModel: (id) => resolveModel(id, context.secrets),
    remote,
    dialect: (connection, app) => new CodexDialect(connection, app),
    isTrusted: () => vscode.workspace.isTrusted,
    workspaceFolders,
    hidden: [userFolder],
    buffers: editorBuffers((paths) => tools.filesWritten(paths), context.subscriptions),
    extraTools: tools.all,
    toolSources: [extensionTools(() => settings.current)],
    mcp: { signIn: editorSignIn(context.secrets), otherFiles: otherProductsFiles(userFolder) },
  });

  const client = server.connectInProcess();
  const clientInfo = { name: "vscode", version: VERSION };
  await client.request("initialize", { clientInfo, capabilities: { allThreads: true } });

  const prompts = new NativePrompts((badge) => sidebar.setBadge(badge));
  const reviewApproval = askAboutApprovals(client, prompts);
  const changes = new ChangeReview(client);
  const images = new DraftImages(vscode.Uri.joinPath(context.globalStorageUri, "draft-images").fsPath);
  const drafts = vscode.Uri.joinPath(context.globalStorageUri, "drafts", digest(workspaceFolders()[0] ?? "", 16));
  const memory = new SavedMemory(context.workspaceState, new DraftStore(drafts.fsPath), images);
  const attachments = new Attachments({
    images,
    services: tools.services,
    hidden: [userFolder],
    scratch: scratchFolder(context.globalStorageUri),
    privatePaths: () => settings.current.privatePaths,
  });
  const sidebar: SidebarView = new SidebarView({
    context,
    server,
    client,
    settings,
    memory,
    handleRequest: editorRequestHandler({ attachments, images, binDir, changes, secrets: context.secrets, client }),
    reviewApproval,
    handleChanges: (request) => changes.handle(request),
  });
  const activity = new Activity(client, (threadId) => server.writes(threadId));
  activity.onDidEndTurn(() => {
    sidebar.turnEnded();
    // This context key ticks off a step of the walkthrough.
    void vscode.commands.executeCommand("setContext", "codeMode.hasEndedTurn", true);
  });
  const windowServer = new WindowServer(server, log);
  tools.watchCommands(client);
  context.subscriptions.push(
    prompts,
    windowServer,
    showStatusBar(server, activity, settings),
    sidebar.register(),
    notifyOfThreadNews(client, activity, sidebar),
    changes.start(() => sidebar.filesChanged()),
    showRuleProblems(binDir, log),
    watchMcpServers(client, context.workspaceState),
    followHostSettings({ server, settings, activity, remote }),
  );

  const parts: WindowParts = {
    context,
    log,
    settings,
    server,
    client,
    activity,
    sidebar,
    attachments,
    reviewApproval,
    prompts,
    changes,
    windowServer,
  };
  return {
    run: (command, args) => runCommand(parts, command, args),
    showView: (view) => sidebar.resolveWebviewView(view),
    callChatTool: chatTools(server, client),
    readVersion: (uri) => readVersion(client, uri),
    onDidChangeVersion: versionChanged.event,
    async close() {
      await Promise.all([server.close(), memory.settled()]);
    },
  };
}
