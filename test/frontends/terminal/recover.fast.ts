import { expect, onTestFinished, test, vi } from "vitest";
import { recoverEdits } from "../../../src/frontends/terminal/recover.ts";
import type { UndoResult } from "../../../src/protocol/app/changes.ts";
import type { AppClient } from "../../../src/protocol/app/client.ts";

/** Runs `recover undo` on one interrupted edit, whose undo has this result. */
async function recover(result: Partial<UndoResult>) {
  const answers = {
    "changes/interrupted": { data: [{ threadId: "thread", itemId: "item", written: 1, total: 2 }] },
    "changes/undo": { undoId: null, done: [], conflicts: [], headMoved: false, notCovered: [], ...result },
  };
  const client = { request: async (method: string) => answers[method] } as AppClient;
  let output = "";
  for (const stream of [process.stdout, process.stderr]) {
    const spy = vi.spyOn(stream, "write").mockImplementation((text) => ((output += String(text)), true));
    onTestFinished(() => spy.mockRestore());
  }
  return { succeeded: await recoverEdits(client, false), output };
}

test("a file whose copy is gone is named, and the recovery fails", async () => {
  expect(await recover({ notCovered: [{ path: "a.txt", why: "Its copy is gone." }] })).toEqual({
    succeeded: false,
    output: expect.stringContaining("Undo does not cover a.txt: Its copy is gone."),
  });
});

test("after HEAD moved, that is given as the cause, and no file is said to have changed", async () => {
  const { succeeded, output } = await recover({ headMoved: true, conflicts: ["a.txt"] });
  expect([succeeded, output]).toEqual([false, expect.stringMatching(/HEAD has moved.*on a terminal/)]);
  expect(output).not.toContain("a.txt");
});
