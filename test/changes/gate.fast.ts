import * as fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { describeApproval } from "../../src/protocol/app/questions.ts";
import { fakeEditor, openFolder, patch, update } from "./support.ts";

const ADD = patch("*** Add File: a.txt\n+`${text}` \\n");
const call = (text: string) => `await tools.apply_patch(${JSON.stringify(text)});`;

test.for([
  ["plain", ADD],
  ["fenced", `\n\`\`\`diff\n${ADD}\`\`\`\n`],
  ["in a here-document", `apply_patch <<'EOF'\n${ADD}EOF`],
  ["as a command", `await tools.exec_command({ cmd: ${JSON.stringify(`cd . && apply_patch <<'EOF'\n${ADD}EOF\n`)} })`],
])("a cell that is a patch, %s, is applied and reviewed", async ([, source]) => {
  const { owner, thread, read, review } = await openFolder({});
  await thread.send("Go");
  expect((await owner.step(await owner.model.next(), source)).lastOutput).toMatch(/^Script completed/);
  expect([read("a.txt"), await review()]).toEqual(["`${text}` \\n\n", ["a.txt add pending"]]);
  expect(thread.items("fileChange")[0].changes).toMatchObject([{ kind: { type: "add" }, added: 1, partial: false }]);
});

test("JavaScript that only quotes a patch runs as JavaScript", async () => {
  const { thread, tree } = await openFolder({});
  const { text } = await thread.run(`/*\n${patch("*** Add File: a\n+b")}*/ text(1)`);
  expect([text, tree()]).toEqual(["1", {}]);
});

test("the first edit asks with its diff, and the answer covers the cell's ordinary edits alone", async () => {
  const { thread, read } = await openFolder({ a: "1\n" }, { settings: { "approvals.policy": "untrusted" } });
  expect((await thread.run(patch(update("a", "9", "2")))).error).toMatch(/hunk 1 of a was not found/);
  const cellId = await thread.start(
    [update("a", "1", "2 "), update("a", "2 ", "3"), "*** Add File: .vscode/x\n+x"]
      .map((each) => call(patch(each)))
      .join(""),
  );
  const first = await thread.nextApproval();
  expect(describeApproval(first).subjects[0].diff).toBe("@@ -1,1 +1,1 @@\n-1\n+2 ");
  await first.answer("acceptForCell");
  const second = await thread.nextApproval();
  expect([read("a"), describeApproval(second).accepts]).toEqual(["3\n", ["accept", "acceptForSession"]]);
  await second.answer("decline");
  await thread.ended(cellId);
  await thread.start(patch(update("a", "3", "4")));
  expect((await thread.nextApproval()).reason).toMatch(/untrusted/);
});

test.for([
  update("door/b", "1", "2"),
  update("door/b", "a hunk whose failure would show the file", "2"),
  "*** Update File: c\n*** Move to: door/c\n 1",
  "*** Delete File: door/b",
  "*** Add File: .git/hooks/pre-commit\n+x",
])("a patch asks, and a denial changes nothing, if any of it is: %j", async (operation) => {
  const { thread, at, read, tree } = await openFolder({ a: "1\n", c: "1\n", "../other/b": "1\n" });
  fs.symlinkSync("../other", at("door"));
  const original = tree();
  const cellId = await thread.start(patch(update("a", "1", "2"), operation));
  await (await thread.nextApproval()).answer("decline");
  expect((await thread.ended(cellId))?.error).toMatch(/Denied/);
  expect([tree(), read("../other/b")]).toEqual([original, "1\n"]);
});

test("no diff in the journal holds a secret, old or new", async () => {
  const { owner, thread } = await openFolder({
    ".env": "TOKEN=old-hidden\nPORT=1\n",
    ".netrc": "password key-hidden\nx\n",
  });
  const cellId = await thread.start(
    `await tools.apply_patch(\`${patch("*** Update File: .env\n-PORT=1\n+NEW_KEY=new-${'hid' + 'den'}", update(".netrc", "x", "y"))}\`)`,
  );
  await (await thread.nextApproval()).answer("accept");
  await thread.ended(cellId);
  await owner.server.close();
  const journal = fs.readFileSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), "utf8");
  expect(journal).toContain("+NEW_KEY=[secret:NEW_KEY]");
  expect(journal).not.toContain("-hidden");
});

test("the model sees an image that it views, and its plan survives a reload", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000", "hex");
  const first = await openFolder({ "a.png": png, "b.png": "text" });
  await first.thread.send("Look");
  (await first.owner.model.next()).calls([
    ["update_plan", { plan: [{ step: "Look", status: "in_progress" }] }],
    ["view_image", { path: "a.png" }],
    ["view_image", { path: "b.png" }],
  ]);
  const { sent, lastOutput } = await first.owner.model.next();
  expect(sent).toContain(`data:image/png;base64,${png.toString("base64")}`);
  expect(lastOutput).toMatch(/not a PNG/);
  const { thread } = await first.reload();
  expect(thread.state.plan?.plan).toEqual([{ step: "Look", status: "inProgress" }]);
  expect(thread.items("imageView")).toMatchObject([{ path: first.at("a.png") }]);
  expect((await thread.run('image(await tools.view_image({ path: "a.png" }))')).output).toMatchObject([
    { type: "image" },
  ]);
});

test.for([
  ["*** Add File: a\n+2", "1\nmine\n"],
  ["*** Delete File: a", "1\nmine\n"],
  ["*** Update File: b\n*** Move to: a\n 1", "1\nmine\n"],
  [update("a", "1", "2"), "2\nmine\n"],
])("what the person saves while %j waits for approval is not lost", async ([operation, after]) => {
  const settings = { "approvals.policy": "untrusted" };
  const { thread, at, read } = await openFolder({ a: "1\n", b: "1\n" }, { settings });
  const cellId = await thread.start(patch(operation));
  const approval = await thread.nextApproval();
  fs.appendFileSync(at("a"), "mine\n");
  await approval.answer("accept");
  const refused = /changed while the edit waited/.test((await thread.ended(cellId))?.error ?? "");
  expect([read("a"), refused]).toEqual([after, after.startsWith("1")]);
});

test.for([
  ["a hunk that fails in a credential file", patch(update(".netrc", "password key-guess", "x")), "was not found"],
  ["an unsaved .env file", 'text(await tools.read_file({ path: ".env" }))', "TOKEN=[secret:TOKEN]"],
  [
    "a move to a .env file",
    `await tools.apply_patch(\`${patch("*** Update File: a\n*** Move to: b.env\n+KEY=new-${'hid' + 'den'}")}\`)`,
    "+KEY=[secret:KEY]",
  ],
])("%s shows no secret", async ([, source, shown]) => {
  const { editor, buffers } = fakeEditor();
  const files = { ".netrc": "password key-hidden\n", ".env": "", a: "" };
  const { thread, at } = await openFolder(files, { options: { buffers } });
  editor.unsaved.set(at(".env"), "TOKEN=typed-hidden\n");
  const cellId = await thread.start(source);
  await (await thread.nextApproval()).answer("accept");
  await thread.ended(cellId);
  const items = JSON.stringify([...thread.state.entries.values()]);
  expect(items).toContain(shown);
  expect(items).not.toContain("-hidden");
});

test("the question about a move shows the file that it would replace", async () => {
  const { thread } = await openFolder({ a: "1\n", b: "precious\n" }, { settings: { "approvals.policy": "untrusted" } });
  await thread.start(patch("*** Update File: a\n*** Move to: b\n 1"));
  expect(describeApproval(await thread.nextApproval()).subjects[1].diff).toContain("-precious");
});

test("a row counts the lines of its diff, and none that the person changed in between", async () => {
  const { thread, at, ask } = await openFolder({ twice: "1\n", shared: "1\n" });
  const edit = (...parts: string[]) => thread.run(call(patch(...parts)));
  await edit("*** Add File: made\n+1", update("twice", "1", "2"), update("shared", "1", "2"));
  fs.appendFileSync(at("shared"), "mine\n");
  await edit(update("made", "1", "2"), update("twice", "2", "3"), "*** Update File: shared\n@@\n 2\n+3");
  const { files } = await ask("changes/list");
  expect(files.map((file) => `${path.basename(file.path)} +${file.added} -${file.removed}`)).toEqual([
    "made +1 -0",
    "shared +2 -1",
    "twice +1 -1",
  ]);
});
