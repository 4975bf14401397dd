import { expect, test } from "vitest";
import { DoubleClicks } from "../../../src/frontends/vscode/double-clicks.ts";

test("a command is a repeat only with the same arguments, and a moment after it last ran", () => {
  const clicks = new DoubleClicks();
  const presses = [
    [["fork", "a"], 0],
    [["fork", "a"], 200],
    [["fork", "a"], 600],
    [["fork", "b"], 700],
  ] as const;
  expect(presses.map(([action, atMs]) => clicks.isRepeat(action, atMs))).toEqual([false, true, false, false]);
});
