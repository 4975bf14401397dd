import { expect, test } from "vitest";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import { ScriptedModel } from "../support/scripted-model.ts";

const eventually = <Value>(read: () => Value) => expect.poll(read, { interval: 1 });

/** A thread with a saved draft, which every window loads. */
async function threadWithDraft(text: string, asCell = false) {
  const model = new ScriptedModel();
  const owner = await startMemoryOwner({}, scratchFolders(), { resolveModel: async () => model });
  const thread = await owner.newThread();
  const saved = SidebarMemory.parse({ drafts: { [thread.id]: { text, asCell } } });

  function openWindow() {
    const connection = owner.server.connect((messages) => sidebar.receive({ type: "app", messages }));
    let remembered: SidebarMemory | undefined;
    const post = (message) => {
      if (message.type === "app" && message.request.method !== "host/start") connection.receive(message.request);
      if (message.type === "remember") remembered = message.memory;
    };
    const editor = { settings: owner.server.app.userSettings(), folders: [owner.cwd], trusted: true };
    const sidebar = new Sidebar(post, editor, structuredClone(saved));
    sidebar.start();
    return {
      sidebar,
      remembered: () => remembered,
      async showThread() {
        sidebar.show(thread.id);
        await eventually(() => sidebar.thread.value?.summary.value).toBeTruthy();
      },
      showsAnItem: () => eventually(() => sidebar.thread.value?.timeline.value.rows.value.length).toBeGreaterThan(0),
    };
  }
  return { model, thread, saved, openWindow };
}

test.for([
  ["Apple", false],
  ["text(1)", true],
] as const)("the draft %s leaves a second window when the first sends it", async ([text, asCell]) => {
  const { openWindow, saved } = await threadWithDraft(text, asCell);
  const [first, second] = [openWindow(), openWindow()];
  await Promise.all([first.showThread(), second.showThread()]);
  await first.sidebar.sendDraft();
  await second.showsAnItem();
  expect(second.sidebar.draft.value.text).toBe("");
  // Saving a change would overwrite whatever the first window has typed since.
  expect(second.remembered()).toMatchObject({ drafts: saved.drafts, history: [] });
});

test("a draft that was finished and sent is gone when a second window opens its thread", async () => {
  const { openWindow } = await threadWithDraft("Apple");
  const [first, second] = [openWindow(), openWindow()];
  await first.showThread();
  first.sidebar.editDraft({ text: "Apple pie" });
  await first.sidebar.sendDraft();
  await second.showThread();
  expect(second.sidebar.draft.value.text).toBe("");
  second.sidebar.editDraft({ text: "Apple" });
  expect(second.sidebar.draft.value.text).toBe("Apple");
});

test("a draft stays when another message is sent", async () => {
  const { openWindow, thread } = await threadWithDraft("Apple");
  const window = openWindow();
  await window.showThread();
  await thread.send("Banana");
  await window.showsAnItem();
  expect(window.sidebar.draft.value.text).toBe("Apple");
});

test("a draft that repeats an earlier message stays", async () => {
  const { openWindow, thread, model } = await threadWithDraft("Go on");
  const turn = await thread.send("Go on");
  (await model.next()).say("Done.");
  await turn.outcome;
  const endedAtMs = Date.now();
  await eventually(Date.now).toBeGreaterThan(endedAtMs);
  const window = openWindow();
  await window.showThread();
  await window.showsAnItem();
  expect(window.sidebar.draft.value.text).toBe("Go on");
});
