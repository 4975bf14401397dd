import { expect, test } from "vitest";
import { Settings } from "../../src/protocol/app/settings.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { chooseModel } from "../../webview/state/option-choices.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";

test.for([
  [false, "openai/own"],
  [true, "openai/setting"],
] as const)("a thread gives up its own model only if the picker is finished (%s)", async ([isFinished, model]) => {
  const answers = { pick: 1, selectModel: isFinished };
  const post = ({ id, method }: any) => sidebar.receive({ type: "answer", id, result: answers[method] });
  const editor = { settings: Settings.parse({ model: "openai/setting" }), folders: [], trusted: true };
  const sidebar: Sidebar = new Sidebar(post, editor, SidebarMemory.parse({ options: { model: "openai/own" } }));
  await chooseModel(sidebar);
  expect(sidebar.inEffect.value.model).toBe(model);
});
