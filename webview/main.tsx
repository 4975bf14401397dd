import "@vscode/codicons/dist/codicon.css";
import "./styles/index.css";
import { render } from "preact";
import type { FromSidebar, ToSidebar } from "../src/protocol/app/sidebar.ts";
import { App } from "./components/app.tsx";
import { SidebarContext } from "./components/context.ts";
import { ignoreRepeatedClicks } from "./repeated-clicks.ts";
import { Sidebar } from "./state/sidebar.ts";

declare function acquireVsCodeApi(): { postMessage(message: FromSidebar): void };

const editor = acquireVsCodeApi();
let sidebar: Sidebar | undefined;

addEventListener("message", ({ data: message }: MessageEvent<ToSidebar>) => {
  if (message.type !== "welcome") {
    // Whatever comes before the welcome was meant for an earlier page.
    sidebar?.receive(message);
    return;
  }
  sidebar = new Sidebar((outgoing) => editor.postMessage(outgoing), message.editor, message.memory);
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

for (const event of ["focus", "blur"])
  addEventListener(event, () => editor.postMessage({ type: "focus", focused: event === "focus" }));
editor.postMessage({ type: "focus", focused: document.hasFocus() });
