import { writeFileSync } from "node:fs";
import type { FrameLocator, Locator, Page } from "playwright-core";
import { type Editor, PATIENCE } from "./editor.ts";

const ONE_TRY = 10_000;
const THEMES = { dark: "Dark Modern", light: "Light Modern" };

/** Waits until the element is on show and holds the text. */
export async function shows(element: Locator, text: string | RegExp) {
  await element.filter({ hasText: text }).first().waitFor();
}

export const press = (within: Locator | FrameLocator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();

/** One window, driven as a person would. */
export class Workbench {
  readonly editor: Editor;
  readonly page: Page;
  readonly view: FrameLocator;
  #configured: string[] = [];
  #changes = 0;

  constructor(editor: Editor, page: Page) {
    this.editor = editor;
    this.page = page;
    this.view = page.frameLocator('iframe.webview.ready[src*="extensionId=code-mode."]').frameLocator("#active-frame");
  }

  /** Opens a window with the sidebar on show. */
  static async open(editor: Editor, query: Record<string, string> = { folder: editor.folder }) {
    const workbench = new Workbench(editor, await editor.context.newPage());
    await workbench.page.goto(editor.server.link(query));

    await workbench.showSidebar();
    return workbench;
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

  cell(id: string | number) {
    return this.view.getByRole("article", { name: `Cell ${id}`, exact: true });
  }

  output(id: string | number) {
    return this.cell(id).getByRole("group", { name: "Output" });
  }

  question(id: string | number) {
    return this.cell(id).getByRole("group", { name: "Approval" });
  }

  async cellIs(id: string | number, state: string) {
    await shows(this.cell(id).locator(".card-head"), state);
  }

  async showSidebar() {
    if ((await this.sidebarTab.getAttribute("aria-selected")) !== "true") await this.sidebarTab.click();
    await this.view.getByRole("button", { name: "Threads" }).waitFor();
  }

  async pick(label: string | RegExp, timeout = PATIENCE) {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click({ timeout });
  }

  /** Answers the input box with this title. */
  async enter(title: string, text: string) {
    await shows(this.page.locator(".quick-input-title"), title);
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  async quickOpen(text: string) {
    await this.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    // A view that is still taking the focus closes the palette, so it may have to be opened again.
    const deadline = Date.now() + PATIENCE;
    for (;;) {
      try {
        await this.page.keyboard.press("F1");
        await this.page.locator(".quick-input-box input").fill(text, { timeout: ONE_TRY });
        return await this.pick(text.replace(/^>/, ""), ONE_TRY);
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  async palette(command: string) {
    await this.quickOpen(`>${command}`);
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
    await this.page.locator(".sidebar").getByRole("button", { name: "New Thread" }).click();
    await this.view.getByRole("button", { name: "Run sample cell" }).waitFor();
    await this.#writeCells(false);
  }

  async openThread(title: string) {
    await this.view.getByRole("button", { name: "Threads" }).click();
    await this.view.getByRole("list", { name: "Threads" }).getByRole("button", { name: title }).click();
    await shows(this.view.getByRole("heading", { level: 1 }), title);
  }

  /** Sends a message, and gives the request that the model gets. */
  async ask(text: string) {
    await this.send(text);
    return this.editor.model.next();
  }

  async send(text: string) {
    await this.#writeCells(false);
    await this.message.fill(text);
    await press(this.view, "Send");
  }

  async runCell(source: string) {
    await this.#writeCells(true);
    await this.view.getByLabel("Cell source").fill(source);
    await press(this.view, "Run cell");
    await this.view.locator("textarea:placeholder-shown").waitFor();
  }

  async clearNotifications() {
    await this.palette("Notifications: Clear All Notifications");
    await this.toasts.first().waitFor({ state: "detached" });
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.palette("Developer: Reload Window")]);
    await this.view.getByRole("button", { name: "Threads" }).waitFor();
  }

  async widenSidebar(width: number) {
    const box = (await this.page.locator(".part.sidebar").boundingBox())!;
    await this.page.mouse.move(box.x + box.width, 400);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + width, 400, { steps: 4 });
    await this.page.mouse.up();
  }

  async #writeCells(on: boolean) {
    const toggle = this.view.getByRole("button", { name: "Cell", exact: true });
    if ((await toggle.getAttribute("aria-pressed")) !== String(on)) await toggle.click();
  }
}
