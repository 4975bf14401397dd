import { readFileSync, writeFileSync } from "node:fs";
import type { FrameLocator, Locator, Page } from "playwright-core";
import { DOUBLE_CLICK_MS } from "../../../src/frontends/vscode/double-clicks.ts";
import type { Editor } from "./editor.ts";

export const THEMES = { light: "Light Modern", "high-contrast": "Default High Contrast", dark: "Dark Modern" };

/** Waits until the element is on show and holds the text. */
export async function shows(element: Locator, text: string | RegExp) {
  await element.filter({ hasText: text }).first().waitFor();
}

/** The choices of an approval's notification are links. */
export const press = (within: Locator | FrameLocator, name: string) =>
  within
    .getByRole("button", { name, exact: true })
    .or(within.getByRole("link", { name, exact: true }))
    .click();

/**
 * Runs in the page, again and again until it has picked the row. A view that is still loading swallows a real F1, and
 * one that takes the focus closes the box. Only code in the page can see that and act on it with no race in between.
 */
function stepQuickOpen(state: { text: string; pressedAt: number }) {
  const { document, KeyboardEvent } = globalThis as any;
  const input = document.querySelector(".quick-input-box input");
  if (!input?.checkVisibility()) {
    if (Date.now() - state.pressedAt < 1000) return false;
    state.pressedAt = Date.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "F1", code: "F1", keyCode: 112, bubbles: true }));
    return false;
  }
  if (input.value !== state.text) {
    input.value = state.text;
    input.dispatchEvent(new Event("input"));
    return false;
  }
  const rows = [...document.querySelectorAll(".quick-input-list .monaco-list-row")];
  const row = rows.find(({ textContent }) => textContent.includes(state.text.replace(/^>/, "")));
  row?.click();
  return row !== undefined;
}

/** One window, driven as a person would. */
export class Workbench {
  readonly editor: Editor;
  readonly page: Page;
  readonly view: FrameLocator;
  #configured: string[] = [];
  #changes = 0;
  #lastCommand = { command: "", atMs: 0 };

  constructor(editor: Editor, page: Page) {
    this.editor = editor;
    this.page = page;
    this.view = this.frame.contentFrame().frameLocator("#active-frame");
  }

  /** Opens a window with the sidebar on show. */
  static async open(editor: Editor, query: Record<string, string> = { folder: editor.folder }) {
    const workbench = new Workbench(editor, await editor.context.newPage());
    try {
      await workbench.page.goto(editor.server.link(query));
      if (query.workspace) await workbench.#awaitFolders();
      await workbench.showSidebar();
    } catch (error) {
      await editor.saveEvidence("opening a window");
      throw error;
    }
    return workbench;
  }

  /** The view as the window sees it. What is inside counts as visible even while this is hidden. */
  get frame() {
    return this.page.locator('iframe.webview.ready[src*="extensionId=code-mode."]');
  }
  get message() {
    return this.view.getByLabel("Message", { exact: true });
  }
  get conversation() {
    return this.view.getByRole("region", { name: "Conversation" });
  }
  get answer() {
    return this.view.getByRole("article", { name: "Assistant" });
  }
  get strip() {
    return this.view.getByRole("region", { name: "Session" });
  }
  get statusBar() {
    return this.page.locator(".statusbar");
  }
  get toasts() {
    return this.page.locator(".notification-toast");
  }
  get dialog() {
    return this.page.locator(".monaco-dialog-box");
  }
  get sidebarTab() {
    return this.page.locator(".activitybar").getByRole("tab", { name: "Code Mode" });
  }
  get pendingChanges() {
    return this.view.getByRole("region", { name: "Changes to review" });
  }
  get background() {
    return this.view.getByRole("region", { name: "Background processes" });
  }

  toast(text: string) {
    return this.toasts.filter({ hasText: text });
  }

  cell(id: string | number) {
    return this.view.getByRole("article", { name: `Cell ${id}`, exact: true });
  }

  output(id: string | number) {
    return this.cell(id).getByRole("group", { name: "Output" });
  }

  question(id: string | number) {
    return this.cell(id).getByRole("group", { name: "Approval" });
  }

  /** Allows a cell's commands, and gives them. Whether they come in one question hangs on how the host is scheduled. */
  async allowAll(id: string | number, total: number) {
    const allowed: string[] = [];
    while (allowed.length < total) {
      const question = (await this.question(id).elementHandle())!;
      allowed.push(...(await this.question(id).locator("pre").allInnerTexts()));
      await press(this.question(id), "Allow Once");
      await question.waitForElementState("hidden");
    }
    return allowed;
  }

  async cellIs(id: string | number, state: string) {
    await shows(this.cell(id).locator(".card-head"), state);
  }

  async showSidebar() {
    await this.#started();
    // The profile makes this click focus a view that is open, where it would close it.
    await this.sidebarTab.click();
    // The tab's tooltip would lie over the view for as long as the pointer stayed.
    await this.page.mouse.move(0, 0);
    await this.frame.waitFor();
    await this.view.getByRole("button", { name: "Threads", exact: true }).waitFor();
  }

  async pick(label: string | RegExp) {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  /** Answers the input box with this title. */
  async enter(title: string, text: string) {
    await shows(this.page.locator(".quick-input-title"), title);
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Types into Quick Open, and picks the first row that has the text. */
  async quickOpen(text: string) {
    await this.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    await this.page.waitForFunction(stepQuickOpen, { text, pressedAt: 0 }, { polling: 30 });
  }

  async palette(command: string) {
    // No person is this quick, so the extension would take it for a double click.
    if (command === this.#lastCommand.command) await this.outlastDoubleClick(this.#lastCommand.atMs);
    await this.quickOpen(`>${command}`);
    // The extension does not see the commands of others that come in between.
    if (command.startsWith("Code Mode")) this.#lastCommand = { command, atMs: Date.now() };
  }

  async outlastDoubleClick(clickedAtMs = Date.now()) {
    await this.page.waitForFunction((at) => Date.now() > at, clickedAtMs + 2 * DOUBLE_CLICK_MS);
  }

  /** Chooses the mock model and these settings. Those of the call before go back to their defaults. */
  async configure(settings: Record<string, unknown> = {}) {
    const resets = Object.fromEntries(this.#configured.map((name) => [name, null]));
    this.#configured = Object.keys(settings);
    const model = { "codeMode.model": "openai/mock", "codeMode.baseUrl.openai": this.editor.model.url };
    await this.changeSettings({ ...resets, ...model, ...settings });
  }

  async changeSettings(settings: Record<string, unknown>) {
    const serial = ++this.#changes;
    writeFileSync(this.editor.settingsFile, JSON.stringify({ serial, settings }));
    await this.palette("Apply Test Settings");
    await shows(this.statusBar, `Settings ${serial} applied`);
  }

  async useTheme(name: keyof typeof THEMES) {
    await this.changeSettings({ "workbench.colorTheme": THEMES[name] });
    await this.view.locator(`body.vscode-${name}`).waitFor();
  }

  async newThread() {
    const sample = this.view.getByRole("button", { name: "Run sample cell" });
    // On an empty thread nothing would show that the command had arrived, and a late one would close the next thread.
    if (!(await sample.isVisible())) {
      await this.page.locator(".sidebar").getByRole("button", { name: "New Thread" }).click();
      await sample.waitFor();
    }
    await this.#writeCells(false);
  }

  async openThread(title: string) {
    await press(this.view, "Threads");
    await this.view.getByRole("list", { name: "Threads" }).getByRole("button", { name: title }).click();
    await shows(this.view.getByRole("heading", { level: 1 }), title);
  }

  /** Sends a message, and gives the request that the model gets. */
  async ask(text: string) {
    await this.send(text);
    const request = await this.editor.model.next();
    await this.#composerEmpties();
    return request;
  }

  async send(text: string) {
    await this.#writeCells(false);
    await this.message.fill(text);
    await press(this.view, "Send");
  }

  async pasteImage() {
    await this.message.evaluate(
      (input: any, bytes) => {
        const page = input.ownerDocument.defaultView;
        const clipboardData = new page.DataTransfer();
        clipboardData.items.add(new page.File([new Uint8Array(bytes)], "shot.png", { type: "image/png" }));
        input.dispatchEvent(new page.ClipboardEvent("paste", { clipboardData, cancelable: true }));
      },
      Array.from(readFileSync("media/icon.png")),
    );
    await shows(this.view.getByRole("list", { name: "Attachments" }), "shot.png");
  }

  async runCell(source: string) {
    await this.#writeCells(true);
    await this.view.getByLabel("Cell source").fill(source);
    await press(this.view, "Run cell");
    await this.#composerEmpties();
  }

  /** How far the conversation is scrolled from its end, in pixels. */
  distanceToEnd() {
    return this.conversation.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  }

  async clearNotifications() {
    await this.palette("Notifications: Clear All Notifications");
    // That command leaves an approval's notification, which may also close by itself at any moment.
    await this.toasts
      .getByRole("button", { name: "Later" })
      .evaluateAll((all) => all.forEach((one: any) => one.click()));
    await this.toasts.first().waitFor({ state: "detached" });
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.palette("Developer: Reload Window")]);
    await this.showSidebar();
  }

  /** Destroys the view's page, and waits for the next. */
  async reloadView() {
    const body = this.view.locator("body");
    await body.evaluate((element: any) => (element.dataset.old = "true"));
    await this.palette("Developer: Reload Webviews");
    await this.view.locator("body:not([data-old]) main").waitFor();
  }

  async widenSidebar(width: number) {
    const box = (await this.page.locator(".part.sidebar").boundingBox())!;
    await this.page.mouse.move(box.x + box.width, 400);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + width, 400, { steps: 4 });
    await this.page.mouse.up();
  }

  /** Until then the window is still restoring its own views, and the activity bar shows what it remembers. */
  async #started() {
    await this.page.waitForFunction(() =>
      ["code/didStartWorkbench", "code/didLoadExtensions"].every(
        (mark) => performance.getEntriesByName(mark).length > 0,
      ),
    );
  }

  /**
   * VS Code starts a workspace that it has not seen with no folders, and reads the file meanwhile. If it misses the
   * end of that read, it stays without them. From the second load on it starts with the folders that it has cached.
   */
  async #awaitFolders() {
    await this.#started();
    const folder = this.page.locator(".explorer-folders-view .monaco-list-row").first();
    try {
      await folder.waitFor({ timeout: 2000 });
    } catch {
      await this.page.reload();
      await folder.waitFor();
    }
  }

  /** The page may hear that a message was accepted later than the model gets it. */
  async #composerEmpties() {
    await this.view.locator("textarea:placeholder-shown").waitFor();
  }

  async #writeCells(on: boolean) {
    const toggle = this.view.getByRole("button", { name: "Cell", exact: true });
    if ((await toggle.getAttribute("aria-pressed")) !== String(on)) await toggle.click();
  }
}
