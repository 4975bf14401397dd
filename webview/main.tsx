import "@vscode/codicons/dist/codicon.css";
import "./styles/index.css";
import { render } from "preact";
import type { FromSidebar, ToSidebar } from "../src/protocol/app/sidebar.ts";
import { App } from "./components/app.tsx";
import { SidebarContext } from "./components/context.ts";
import { warmUpHighlighter } from "./components/highlight.tsx";
import { ignoreRepeatedClicks } from "./repeated-clicks.ts";
import { Sidebar } from "./state/sidebar.ts";
import { WindowMemory } from "./state/window-memory.ts";

declare function acquireVsCodeApi(): { postMessage(message: FromSidebar): void };

const editor = acquireVsCodeApi();
let sidebar: Sidebar | undefined;

addEventListener("message", ({ data: message }: MessageEvent<ToSidebar>) => {
  if (message.type !== "welcome") {
    // Whatever comes before the welcome was meant for an earlier page.
    sidebar?.receive(message);
    return;
  }
  const memory = new WindowMemory(sessionStorage, message.editor.folders, message.memory);
  const post = (outgoing: FromSidebar): void => {
    if (outgoing.type === "remember") memory.keep(outgoing.memory);
    editor.postMessage(outgoing);
  };
  sidebar = new Sidebar(post, message.editor, memory.restored);
  sidebar.start();
  ignoreRepeatedClicks(sidebar.attempts);
  render(
    <SidebarContext.Provider value={sidebar}>
      <App />
    </SidebarContext.Provider>,
    document.body,
  );
});
editor.postMessage({ type: "ready" });
warmUpHighlighter();

for (const event of ["focus", "blur"])
  addEventListener(event, () => editor.postMessage({ type: "focus", focused: event === "focus" }));
editor.postMessage({ type: "focus", focused: document.hasFocus() });
