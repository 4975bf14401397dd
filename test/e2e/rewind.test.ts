import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { patching } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, captureWindow } from "./support/gallery.ts";
import { writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

const read = (name: string) => readFileSync(path.join(ui.editor.folder, name), "utf8");
const messages = () => ui.view.getByRole("article", { name: "You" });
const editBar = () => ui.view.getByRole("group", { name: "Editing a message" });
const edit = (index: number) => ui.view.getByRole("button", { name: "Edit and Send Again" }).nth(index).click();

/** A turn that replaces a line in each of these files. */
async function editTurn(message: string, names: string[], from: string, to: string) {
  (await ui.ask(message)).exec(patching(names.map((name) => [name, from, to])));
  (await ui.editor.model.next()).say(`It is ${to} now.`);
  await shows(ui.answer, `It is ${to} now.`);
}

/** Sends the edit as this text, and gives the history that the model gets. */
async function resend(text: string) {
  await ui.message.fill(text);
  await ui.message.press("Enter");
  const request = await ui.editor.model.next();
  request.say(`Answered: ${text}`);
  await shows(ui.answer, `Answered: ${text}`);
  return request.body.input;
}

test("an edited message takes back the conversation and the files, and the draft and the old branch stay", async () => {
  writeFiles(ui.editor.folder, { "colour.txt": "white\n" });
  await editTurn("Make it red", ["colour.txt"], "white", "red");
  await editTurn("Make it green", ["colour.txt"], "red", "green");
  await ui.message.fill("A thought for later");
  await edit(1);
  await editBar().waitFor();
  expect(await ui.message.inputValue()).toBe("Make it green");
  await audit(ui, "editing");
  await ui.message.press("Escape");
  await editBar().waitFor({ state: "detached" });
  expect([await ui.message.inputValue(), read("colour.txt")]).toEqual(["A thought for later", "green\n"]);

  await edit(1);
  await editBar().waitFor();
  expect(JSON.stringify(await resend("Make it blue"))).not.toMatch(/green|undid/);
  expect([await ui.message.inputValue(), read("colour.txt")]).toEqual(["A thought for later", "red\n"]);
  await audit(ui, "rewound");

  await ui.reload();
  await shows(ui.answer, "Answered: Make it blue");
  expect(await messages().allInnerTexts()).toEqual(["Make it red", "Make it blue"]);
  await shows(ui.pendingChanges, "1 file");
  await press(ui.view, "Open the Old Branch");
  await shows(ui.view.getByRole("heading", { level: 1 }), "Before rewind: Make it red");
  await shows(ui.answer, "It is green now.");
  await press(ui.view, "Threads");
  await shows(ui.view.getByRole("list", { name: "Threads" }), "Before rewind");
  await captureWindow(ui, "old-branch");
});

test("a turn whose commands format, move and delete is rewound whole", async () => {
  const files = { "edited.txt": "old\n", "moved.txt": "moved\n", "deleted.txt": "deleted\n" };
  writeFiles(ui.editor.folder, files);
  const cmd = "sed -i s/new/NEW/ edited.txt && mv moved.txt there.txt && find deleted.txt | xargs rm";
  const command = `await tools.exec_command(${JSON.stringify({ cmd })});`;
  await ui.configure({ "codeMode.approvals.policy": "never" });
  (await ui.ask("Tidy up")).exec(`${patching([["edited.txt", "old", "new"]])}\n${command}`);
  (await ui.editor.model.next()).say("Tidy.");
  await shows(ui.pendingChanges, "4 files");
  expect(read("edited.txt")).toBe("NEW\n");

  await edit(0);
  await editBar().waitFor();
  await captureWindow(ui, "before-rewind");
  expect(JSON.stringify(await resend("Leave it"))).not.toMatch(/edited\.txt|there\.txt|Tidy up/);
  expect(Object.keys(files).map(read)).toEqual(Object.values(files));
  expect(existsSync(path.join(ui.editor.folder, "there.txt"))).toBe(false);
  await ui.pendingChanges.waitFor({ state: "detached" });
  await captureWindow(ui, "after-rewind");
});

test("dismissing a conflict changes nothing, and then the conversation or the files can go alone", async () => {
  const names = ["mine.txt", "other.txt"];
  writeFiles(ui.editor.folder, { "mine.txt": "old\n", "other.txt": "old\n" });
  await editTurn("Renew both", names, "old", "new");
  writeFiles(ui.editor.folder, { "mine.txt": "by hand\n" });
  await edit(0);
  await editBar().waitFor();
  await press(ui.view, "Send");
  await shows(ui.dialog, "mine.txt");
  await captureWindow(ui, "rewind-conflict");
  await press(ui.dialog, "Cancel");
  await editBar().getByLabel("Files").uncheck();
  expect([names.map(read), await ui.answer.allInnerTexts()]).toEqual([["by hand\n", "new\n"], ["It is new now."]]);
  expect(JSON.stringify(await resend("Start over"))).toMatch(/still have later changes.*other\.txt/);

  await editTurn("Once more", ["other.txt"], "new", "newer");
  await edit(1);
  await editBar().getByLabel("Conversation").uncheck();
  expect(JSON.stringify(await resend("Not like that"))).toMatch(/Once more.*undid.*other\.txt.*Not like that/);
  expect(read("other.txt")).toBe("new\n");
});

test("a first message is edited while its command runs, and keeps its image and its attachment", async () => {
  writeFiles(ui.editor.folder, { "notes.txt": "Buy milk\n" });
  await ui.message.fill("");
  await ui.message.pressSequentially("See @notes");
  await ui.view.getByRole("option", { name: "notes.txt" }).click();
  await ui.pasteImage();
  await press(ui.view, "Send");
  const lastMessage = (input) => JSON.stringify(input.findLast(({ role }) => role === "user").content);
  const request = await ui.editor.model.next();
  request.exec('await tools.exec_command({ cmd: "echo Spoilt > notes.txt; sleep 600" })');
  await expect.poll(() => read("notes.txt"), { timeout: 60_000 }).toBe("Spoilt\n");
  const first = lastMessage(request.body.input);
  expect(first).toMatch(/Buy milk.*data:image\/png/);

  await edit(0);
  await shows(editBar(), "Sending stops what is running.");
  await audit(ui, "editing-attachments");
  const input = await resend("Look again");
  expect(lastMessage(input)).toBe(first.replace("See @notes.txt ", "Look again"));
  expect(JSON.stringify(input)).not.toContain("See @");
  expect(read("notes.txt")).toBe("Buy milk\n");
  await shows(ui.view.getByRole("heading", { level: 1 }), "Look again");
});
