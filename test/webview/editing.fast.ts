import { expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { textOf } from "../../src/protocol/content.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import { ScriptedModel } from "../support/scripted-model.ts";

/** The sidebar's state on a thread whose one turn wrote a file. A draft waits, and that turn's message is edited. */
async function startEditing() {
  const model = new ScriptedModel();
  const editor = { hasModel: true, confirmsRestore: true, restores: 0 };
  const resolveModel = async () => {
    if (!editor.hasModel) throw new CodeModeError("no_model", "Choose a model.");
    return model;
  };
  const owner = await startMemoryOwner({}, scratchFolders(), { resolveModel });
  const thread = await owner.newThread();
  const turn = await thread.send("Apple");
  (await model.next()).call("apply_patch", "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch");
  (await model.next()).say("Done.");
  const turnId = (await turn.outcome).id;

  let memory = SidebarMemory.parse({ threadId: thread.id });
  async function openPage() {
    const connection = owner.server.connect((messages) => sidebar.receive({ type: "app", messages }));
    const post = (message) => {
      if (message.type === "app" && message.request.method !== "host/start") connection.receive(message.request);
      if (message.type === "remember") memory = SidebarMemory.parse(message.memory);
      if (message.method !== "restoreFiles") return;
      editor.restores++;
      sidebar.receive({ type: "answer", id: message.id, result: editor.confirmsRestore });
    };
    const settings = owner.server.app.userSettings();
    const sidebar = new Sidebar(post, { settings, folders: [owner.cwd], trusted: true }, memory);
    sidebar.start();
    await expect.poll(() => sidebar.thread.value?.summary.value, { interval: 1 }).toBeTruthy();
    return sidebar;
  }
  const sidebar = await openPage();
  sidebar.editDraft({ text: "My draft" });
  await sidebar.startEditing(sidebar.thread.value!, turnId, thread.items("userMessage")[0].content);
  const said = () => thread.items("userMessage").map(({ content }) => textOf(content));
  const cells = () => thread.items("cell").map(({ source }) => source);
  return { sidebar, model, editor, openPage, said, cells };
}

test("an edit and the draft behind it outlive the page, and cancelling brings the draft back", async () => {
  const { sidebar: first, openPage, editor, said } = await startEditing();
  first.editDraft({ text: `${first.draft.value.text} pie` });
  const sidebar = await openPage();
  expect(sidebar.draft.value.text).toBe("Apple pie");
  sidebar.cancelEditing();
  expect([sidebar.draft.value.text, editor.restores, said()]).toEqual(["My draft", 0, ["Apple"]]);
});

test.for([
  [true, true],
  [true, false],
  [false, true],
])("sending takes back the conversation (%s) and the files (%s) as ticked", async ([conversation, files]) => {
  const { sidebar, model, editor } = await startEditing();
  sidebar.editDraft({ text: "Banana", editing: { ...sidebar.draft.value.editing!, conversation, files } });
  await sidebar.sendDraft();
  const { sent } = await model.next();
  expect([sent.includes("Banana"), !sent.includes("Apple"), editor.restores > 0]).toEqual([true, conversation, files]);
  expect(sidebar.draft.value).toMatchObject({ text: "My draft", editing: undefined });
});

test("a cell that is edited and run again holds none of the unsent message, which then comes back", async () => {
  const { sidebar, cells } = await startEditing();
  sidebar.cancelEditing();
  sidebar.editCell(sidebar.thread.value!, "text(1)");
  expect(sidebar.draft.value).toMatchObject({ text: "text(1)", asCell: true });
  await sidebar.sendDraft();
  await expect.poll(cells, { interval: 1 }).toEqual(["text(1)"]);
  expect(sidebar.draft.value).toMatchObject({ text: "My draft", asCell: false, editing: undefined });
});

test("a message that is put back holds none of the unsent cell", async () => {
  const { sidebar } = await startEditing();
  sidebar.cancelEditing();
  sidebar.editDraft({ text: "text(1)", asCell: true });
  sidebar.putBack(sidebar.thread.value!, [{ type: "text", text: "Hello" }]);
  expect(sidebar.draft.value).toMatchObject({ text: "Hello", asCell: false });
  sidebar.cancelEditing();
  expect(sidebar.draft.value).toMatchObject({ text: "text(1)", asCell: true });
});

test("cancelling the restore leaves the conversation and the edit", async () => {
  const { sidebar, editor, said } = await startEditing();
  editor.confirmsRestore = false;
  sidebar.editDraft({ text: "Banana" });
  await sidebar.sendDraft();
  expect([sidebar.draft.value.text, sidebar.refusal.value, said()]).toEqual(["Banana", null, ["Apple"]]);
});

test("a message that is refused after the rewind stays, and is sent with no second rewind", async () => {
  const { sidebar, model, editor } = await startEditing();
  editor.hasModel = false;
  await sidebar.sendDraft();
  expect([sidebar.refusal.value?.code, sidebar.draft.value.text]).toEqual(["no_model", "Apple"]);
  editor.hasModel = true;
  await sidebar.sendDraft();
  expect([(await model.next()).sent.match(/Apple/g)?.length, editor.restores]).toEqual([1, 1]);
});

test("what is typed while the edit is on its way joins the draft, and a second Enter does not send that", async () => {
  const { sidebar } = await startEditing();
  const first = sidebar.sendDraft();
  sidebar.editDraft({ text: "AppleMore" });
  await Promise.all([first, sidebar.sendDraft()]);
  expect(sidebar.draft.value.text).toBe("My draft\n\nMore");
});
