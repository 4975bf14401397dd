import { expect, onTestFinished, test, vi } from "vitest";
import { openFolder, patch, update, withUnsavedFile } from "../changes/support.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";

test("parallel edits that are approved together land in the order that the cell made them", async () => {
  // The first edit's preview reads more files, and would end after the second's.
  const others = Array.from({ length: 20 }, (_, n) => `other${n}`);
  const files = { a: "end\n", ...Object.fromEntries(others.map((name) => [name, "old\n"])) };
  const { thread, read } = await openFolder(files, { start: startMemoryOwner, settings: EDITS_ASK } as any);
  const insert = (line: string) => `*** Update File: a\n@@\n+${line}\n end`;
  const patches = [
    patch(...others.map((name) => update(name, "old", "new")), insert("first")),
    patch(insert("second")),
  ];

  const running = thread.run(`await Promise.all(${JSON.stringify(patches)}.map((each) => tools.apply_patch(each)))`);
  await (await thread.nextApproval()).answer("accept");
  await running;

  expect(read("a")).toBe("first\nsecond\nend\n");
});

test("a command that waits for another's Save and Run counts as asking, which pauses the model's wait", async () => {
  const { owner, thread } = await withUnsavedFile(startMemoryOwner as any);
  await thread.run(patch(update("a", "last", "LAST")));
  await thread.start('await tools.exec_command({ cmd: "true" })');
  await thread.nextApproval();
  await thread.send("Go");
  const request = await owner.model.next();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());

  request.exec('// @exec: {"yield_time_ms": 1000}\nawait tools.exec_command({ cmd: "true" })');
  await thread.until(() => thread.items("commandExecution").length === 2);
  for (let n = 0; n < 20; n++) await vi.advanceTimersByTimeAsync(1000);

  expect(thread.items("cell").at(-1)?.handedBack).toBeUndefined();
});
