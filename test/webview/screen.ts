// The sidebar's state and components on a real owner, drawn as text. No effect of a component runs.
import { h } from "preact";
import { renderToString } from "preact-render-to-string";
import { expect } from "vitest";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import type { AppServer } from "../../src/server/app-server.ts";
import { App } from "../../webview/components/app.tsx";
import { SidebarContext } from "../../webview/components/context.ts";
import { TimelineRow } from "../../webview/components/row.tsx";
import { Sidebar } from "../../webview/state/sidebar.ts";

export async function openScreen({ server, cwd }: { server: AppServer; cwd: string }, threadId: ThreadId) {
  const connection = server.connect((messages) => sidebar.receive({ type: "app", messages }));
  const post = (message) => message.type === "app" && connection.receive(message.request);
  const editor = { settings: server.app.userSettings(), folders: [cwd], trusted: true };
  const sidebar = new Sidebar(post, editor, SidebarMemory.parse({ threadId }));
  sidebar.start();
  const draw = (part) => renderToString(h(SidebarContext.Provider, { value: sidebar }, part));
  // The transcript's list draws no row until it has been measured.
  const drawRows = (thread = sidebar.thread.value!) =>
    draw(thread.timeline.value.rows.value.map((row) => h(TimelineRow, { thread, row })));
  const text = () =>
    draw(h(App, {}))
      .replace('<div class="rows">', () => drawRows())
      .replaceAll(/<[^>]*>/g, " ")
      .replaceAll("&quot;", '"')
      .replaceAll(/\s+/g, " ");
  const eventually = () => expect.poll(text, { interval: 5, timeout: 10_000 });
  await eventually().toMatch(/Generation/);
  return {
    sidebar,
    text,
    shows: (words: string | RegExp) => eventually().toMatch(words),
    loses: (words: string | RegExp) => eventually().not.toMatch(words),
  };
}
