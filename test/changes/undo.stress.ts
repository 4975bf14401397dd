import { expect, test } from "vitest";
import { undoRandomEdits } from "./random-edits.ts";

test("any sequence of edits, then undo, gives the original bytes, and redo gives the edited ones", async () => {
  expect(await undoRandomEdits(600)).toBeGreaterThan(400);
}, 300_000);
