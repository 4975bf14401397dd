import * as fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { EDITS_ASK } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import { openFolder, patch, update } from "./support.ts";

const GONE = expect.stringMatching(/The workspace folder .* no longer exists: it was renamed, moved or deleted/);
const write = (file: string) => `await tools.write_file({ path: ${JSON.stringify(file)}, content: "new" })`;

test("no tool or undo makes a renamed workspace again, and all work once it is back", async () => {
  const { thread, owner, undo, read } = await openFolder({ "sub/a": "1\n", b: "1\n" });
  await thread.run(patch("*** Delete File: sub/a"));
  fs.renameSync(owner.cwd, `${owner.cwd}-renamed`);

  for (const source of [
    write("sub/new"),
    patch(update("b", "1", "2")),
    'await tools.read_file({ path: "b" })',
    'await tools.exec_command({ cmd: "true" })',
    'await tools.exec_command({ cmd: "true", workdir: "/" })',
  ]) {
    expect((await thread.run(source)).error).toEqual(GONE);
  }
  await expect(undo({ force: true })).rejects.toMatchObject({ message: GONE });
  expect(fs.existsSync(owner.cwd)).toBe(false);

  fs.renameSync(`${owner.cwd}-renamed`, owner.cwd);
  expect([(await undo()).done, read("sub/a")]).toEqual([["sub/a"], "1\n"]);
});

test("nor does a write that was waiting for approval when the workspace was deleted", async () => {
  const { thread, owner } = await openFolder({}, { settings: EDITS_ASK });
  const running = thread.run(write("a"));
  const question = await thread.nextApproval();
  fs.rmSync(owner.cwd, { recursive: true });
  await question.answer("accept");
  expect([(await running).error, fs.existsSync(owner.cwd)]).toEqual([GONE, false]);
});

test("another folder of the window is not made again either, and the rest still work", async () => {
  const folders = scratchFolders();
  const other = `${folders.cwd}-other`;
  const { thread } = await openFolder({}, { folders, options: { workspaceFolders: () => [folders.cwd, other] } });
  const errors = [(await thread.run(write(path.join(other, "a")))).error, (await thread.run(write("a"))).error];
  expect([errors, fs.existsSync(other)]).toEqual([[GONE, null], false]);
});
