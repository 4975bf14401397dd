import * as vscode from "vscode";
import { failureOf, messageOf, parseInput } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { EditorMethod } from "../../protocol/app/editor-requests.ts";
import type { ServerMessage } from "../../protocol/app/methods.ts";
import { type ChangeRequest, type EditorState, FromSidebar, type ToSidebar } from "../../protocol/app/sidebar.ts";
import type { RequestId, ThreadId } from "../../protocol/ids.ts";
import type { AppServer } from "../../server/app-server.ts";
import { batchSender } from "./batch-sender.ts";
import { selectionLabel } from "./composer/attachments.ts";
import type { EditorRequestHandler } from "./composer/editor-requests.ts";
import type { SavedMemory } from "./composer/memory.ts";
import { pathOf, uriOf } from "./documents.ts";
import { diskFolders } from "./folders.ts";
import { showError } from "./messages.ts";
import { openFile, openText } from "./opening.ts";
import type { EditorSettings } from "./settings.ts";
import { sidebarPage } from "./sidebar-page.ts";
import { VIEW_ID } from "./view-id.ts";

interface SidebarViewOptions {
  context: vscode.ExtensionContext;
  server: AppServer;
  client: AppClient;
  settings: EditorSettings;
  memory: SavedMemory;
  handleRequest: EditorRequestHandler;
  reviewApproval(requestId: RequestId): void;
  handleChanges(request: ChangeRequest): Promise<void>;
}

/** For the view's key bindings. VS Code's own `focusedView` does not see into a webview. */
function setFocused(focused: boolean): void {
  void vscode.commands.executeCommand("setContext", "codeMode.viewFocused", focused);
}

/** Shows the sidebar's page and carries its app protocol to the owner. */
export class SidebarView implements vscode.WebviewViewProvider {
  readonly #options: SidebarViewOptions;
  #view: vscode.WebviewView | undefined;
  /** Open from a page's `ready` until the page is gone. */
  #connection: ReturnType<AppServer["connect"]> | undefined;
  /** Messages from commands that ran before a page was ready. */
  #queuedMessages: ToSidebar[] = [];
  #approvalsBadge: vscode.ViewBadge | undefined;
  /** How many turns have ended since the view was last visible. */
  #unseenTurns = 0;
  #selection: string | null = null;
  /** Rises with each new page, so that none gets the welcome of an earlier one. */
  #pages = 0;

  constructor(options: SidebarViewOptions) {
    this.#options = options;
  }

  register(): vscode.Disposable {
    const announce = (): void => this.#post({ type: "editorChanged", editor: this.#editorState() });
    return vscode.Disposable.from(
      vscode.workspace.onDidChangeWorkspaceFolders(announce),
      vscode.workspace.onDidGrantWorkspaceTrust(announce),
      vscode.window.onDidChangeActiveTextEditor(() => this.#showSelection()),
      vscode.window.onDidChangeTextEditorSelection(() => this.#showSelection()),
      this.#options.settings.onDidChange(announce),
      this.#options.context.secrets.onDidChange(announce),
    );
  }

  get threadId(): ThreadId | null {
    return this.#options.memory.threadId;
  }

  isShowing(threadId: ThreadId): boolean {
    return this.#view?.visible === true && this.threadId === threadId;
  }

  setBadge(badge: vscode.ViewBadge): void {
    this.#approvalsBadge = badge;
    this.#showBadge();
  }

  turnEnded(): void {
    this.#unseenTurns++;
    this.#showBadge();
  }

  filesChanged(): void {
    this.#post({ type: "filesChanged" });
  }

  /** Opens the view if need be, and gives its page the message. Running a cell leaves the focus in the editor. */
  async reveal(message: ToSidebar): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`, { preserveFocus: message.type === "runCell" });
    if (this.#connection) this.#post(message);
    else this.#queuedMessages.push(message);
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const assets = vscode.Uri.joinPath(this.#options.context.extensionUri, "dist", "webview");
    this.#connection?.close();
    this.#connection = undefined;
    this.#pages++;
    this.#view = view;
    this.#showBadge();
    view.onDidChangeVisibility(() => {
      this.#showBadge();
      if (!view.visible) setFocused(false);
    });
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [assets] };
    view.webview.onDidReceiveMessage((message) =>
      this.#receive(message).catch((error: unknown) => showError(messageOf(error))),
    );
    view.onDidDispose(() => {
      if (this.#view !== view) return;
      this.#connection?.close();
      this.#view = this.#connection = undefined;
      setFocused(false);
    });
    view.webview.html = sidebarPage(view.webview, assets);
  }

  async #receive(raw: unknown): Promise<void> {
    const message = parseInput(FromSidebar, raw, "message from the sidebar");
    switch (message.type) {
      case "ready":
        return this.#connectPage();
      case "app":
        return this.#connection?.receive(message.request);
      case "focus":
        return setFocused(message.focused);
      case "remember":
        return this.#options.memory.save(message.memory);
      case "command":
        return vscode.commands.executeCommand<void>(message.command);
      case "ask":
        return this.#answer(message);
      case "review":
        return this.#options.reviewApproval(message.requestId);
      case "changes":
        return this.#options.handleChanges(message.request);
      case "openImage":
        return vscode.commands.executeCommand<void>("vscode.open", uriOf(message.path));
      case "openFile": {
        const { thread } = await this.#options.client.request("thread/read", { threadId: message.threadId });
        return openFile(thread.cwd, message);
      }
      case "openText":
        return openText(message.text, message.language);
    }
  }

  async #connectPage(): Promise<void> {
    this.#connection?.close();
    this.#connection = undefined;
    const page = ++this.#pages;
    const memory = await this.#options.memory.load();
    if (page !== this.#pages || !this.#view) return;
    const send = batchSender<ServerMessage>((messages): unknown =>
      this.#connection === connection
        ? this.#view?.webview.postMessage({ type: "app", messages } satisfies ToSidebar)
        : undefined,
    );
    const connection = (this.#connection = this.#options.server.connect((messages) => void send(messages)));
    this.#post({ type: "welcome", editor: this.#editorState(), memory });
    this.#selection = null;
    this.#showSelection();
    for (const message of this.#queuedMessages.splice(0)) this.#post(message);
  }

  async #answer({ id, method, params }: { id: string; method: EditorMethod; params: unknown }): Promise<void> {
    try {
      this.#post({ type: "answer", id, result: await this.#options.handleRequest(method, params) });
    } catch (error) {
      this.#post({ type: "answer", id, failure: failureOf(error) });
    }
  }

  #editorState(): EditorState {
    // Real paths, as threads have them. VS Code keeps links, and on Windows gives the drive letter in lower case.
    const folders = diskFolders().map(pathOf);
    return { settings: this.#options.settings.current, folders, trusted: vscode.workspace.isTrusted };
  }

  #showSelection(): void {
    const label = selectionLabel();
    if (label !== this.#selection) this.#post({ type: "selectionChanged", label });
    this.#selection = label;
  }

  /** The badge counts waiting approvals if there are any, and otherwise the turns that ended unseen. */
  #showBadge(): void {
    if (!this.#view) return;
    if (this.#view.visible) this.#unseenTurns = 0;
    const value = this.#unseenTurns;
    // VS Code keeps the last badge if it is given none, and adds a badge's tooltip to the view's even at zero.
    const ended = { value, tooltip: value > 0 ? `${count(value, "turn")} ended` : "" };
    this.#view.badge = this.#approvalsBadge?.value ? this.#approvalsBadge : ended;
  }

  #post(message: ToSidebar): void {
    void this.#view?.webview.postMessage(message);
  }
}
