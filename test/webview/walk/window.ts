// A window with no VS Code: the built page in a browser, a real owner, and the extension's own memory between them.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import type { BrowserContext } from "playwright-core";
import { onTestFinished } from "vitest";
import { DraftImages } from "../../../src/frontends/vscode/composer/draft-images.ts";
import { DraftStore } from "../../../src/frontends/vscode/composer/draft-store.ts";
import { SavedMemory } from "../../../src/frontends/vscode/composer/memory.ts";
import type { AppNotification } from "../../../src/protocol/app/methods.ts";
import { FromSidebar, SidebarMemory } from "../../../src/protocol/app/sidebar.ts";
import type { AppServerOptions } from "../../../src/server/app-server.ts";
import { EDITS_ASK, startMemoryOwner } from "../../support/memory-owner.ts";
import type { scratchFolders } from "../../support/owner.ts";

const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="sidebar.css">
<script>const page = crypto.randomUUID();
acquireVsCodeApi = () => ({ postMessage: (message) => void toEditor(page, JSON.stringify(message)) });</script>
<script defer src="sidebar.js"></script><body></body>`;

/** Gives the page's address. */
export async function servePage() {
  const server = createServer(({ url = "" }, response) => {
    if (url === "/") return response.setHeader("content-type", "text/html").end(PAGE);
    if (!/^\/sidebar\.(js|css)$/.test(url)) return response.writeHead(404).end();
    return response
      .setHeader("content-type", url.endsWith("css") ? "text/css" : "text/javascript")
      .end(readFileSync(`dist/webview${url}`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

/** What the windows of one workspace share. */
export interface Workspace {
  url: string;
  browser: BrowserContext;
  folders: ReturnType<typeof scratchFolders>;
  state: Map<string, unknown>;
  resolveModel: AppServerOptions["resolveModel"];
  /** Hears all that any window's owner tells its clients. */
  listener: (notification: AppNotification) => void;
}

async function startExtension({ folders, state, resolveModel, listener }: Workspace) {
  const owner = await startMemoryOwner(EDITS_ASK, folders, { resolveModel });
  const watcher = owner.server.connectInProcess();
  await watcher.request("initialize", {
    clientInfo: { name: "walk", version: "1" },
    capabilities: { allThreads: true },
  });
  watcher.listenToEach(listener);
  const memento = { get: (key) => state.get(key), update: async (key, value) => void state.set(key, value) };
  const [drafts, images] = ["drafts", "images"].map((name) => path.join(folders.root, name));
  return { owner, memory: new SavedMemory(memento, new DraftStore(drafts), new DraftImages(images)) };
}

export async function openWindow(workspace: Workspace) {
  const page = await workspace.browser.newPage();
  const errors: unknown[] = [];
  page.on("pageerror", (error) => errors.push(error));
  let extension = await startExtension(workspace);
  let link: { page: string; connection: ReturnType<typeof extension.owner.server.connect> } | undefined;
  let remembered = SidebarMemory.parse({});
  let delivered: Promise<unknown> = Promise.resolve();
  let held: PromiseWithResolvers<void> | undefined;
  let unanswered = 0;
  /** The method of each request that the page has made. */
  const asked: string[] = [];

  /** In order, and only to the page that it is meant for. */
  function post(to: string, message: object) {
    const gate = held?.promise;
    const send = `page === "${to}" && postMessage(${JSON.stringify(message)})`;
    // A page that is being replaced cannot be reached.
    delivered = delivered.then(() => gate).then(() => page.evaluate(send).catch(() => {}));
  }

  async function receive(from: string, message: FromSidebar) {
    const { owner, memory } = extension;
    if (message.type === "ready") {
      unanswered = 0;
      const connection = owner.server.connect((messages) => {
        if (link?.page === from) unanswered -= messages.filter((each) => "id" in each).length;
        post(from, { type: "app", messages });
      });
      link = { page: from, connection };
      const editor = { settings: owner.server.app.userSettings(), folders: [owner.cwd], trusted: true };
      post(from, { type: "welcome", editor, memory: await memory.load() });
    }
    if (link?.page !== from) return;
    if (message.type === "app") {
      unanswered++;
      asked.push((message.request as { method: string }).method);
      link.connection.receive(message.request);
    }
    if (message.type === "remember") await memory.save((remembered = message.memory));
    if (message.type === "ask") {
      const answers = { chooseFolder: owner.cwd, restoreFiles: true, confirm: true, pick: null };
      post(from, { type: "answer", id: message.id, result: message.method in answers ? answers[message.method] : [] });
    }
  }
  await page.exposeFunction("toEditor", (from: string, json: string) =>
    receive(from, FromSidebar.parse(JSON.parse(json))).catch((error) => errors.push(error)),
  );
  const box = page.locator(".composer textarea");
  await page.goto(workspace.url);
  await box.waitFor();

  /** Resolves once all that the page has posted so far has arrived. */
  const flush = () =>
    page.evaluate(`new Promise(requestAnimationFrame).then(() => toEditor("", '{"type":"focus","focused":true}'))`);

  function release() {
    held?.resolve();
    held = undefined;
  }

  return {
    page,
    box,
    errors,
    asked,
    release,
    get owner() {
      return extension.owner;
    },
    get remembered() {
      return remembered;
    },
    /** The owner has answered all that the page asked. */
    get isQuiet() {
      return unanswered === 0;
    },
    /** Until `release` the page hears nothing, as on a slow link. */
    hold: () => void (held ??= Promise.withResolvers()),
    /** Lets through what is held, but no answer to what the page then asks. */
    async step() {
      const [gate, passed] = [held, delivered];
      held = Promise.withResolvers();
      gate?.resolve();
      await passed;
      await flush();
    },
    flush,
    /** A command of the editor. */
    async tell(message: object) {
      post(link!.page, message);
      await delivered;
    },
    async reload(what: "view" | "window") {
      link?.connection.close();
      link = undefined;
      if (what === "window") {
        await Promise.all([extension.owner.server.close(), extension.memory.settled()]);
        extension = await startExtension(workspace);
      }
      await page.reload();
      release();
      await box.waitFor();
    },
  };
}

export type Window = Awaited<ReturnType<typeof openWindow>>;
