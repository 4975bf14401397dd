import { expect, test } from "vitest";
import { decideAtRandom } from "./random-decisions.ts";
import { undoRandomEdits } from "./random-edits.ts";

test("any sequence of edits, then undo, gives the original bytes, and redo gives the edited ones", async () => {
  expect(await undoRandomEdits(600)).toBeGreaterThan(400);
}, 300_000);

test("after any decisions about one file, undoing everything leaves just the person's changes", async () => {
  expect(await decideAtRandom(500, 2)).toBeGreaterThan(250);
}, 300_000);
