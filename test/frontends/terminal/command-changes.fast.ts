import { expect, onTestFinished, test, vi } from "vitest";
import { reportCommandChanges } from "../../../src/frontends/terminal/command-changes.ts";
import type { AppClient } from "../../../src/protocol/app/client.ts";

test("commands that ran together are reported once, and so is the next batch with the same changes", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  let listener: (event: object) => void;
  reportCommandChanges({ listenToEach: (each) => void (listener = each) } as unknown as AppClient);
  const changed = {
    files: [{ path: "a", kind: "update", added: 1, removed: 0 }],
    total: 1,
    shared: true,
    notCovered: [],
  };
  const runTogether = (...ids: string[]) => {
    for (const method of ["item/started", "item/updated", "item/completed", "item/completed"])
      for (const id of ids) {
        const item = {
          type: "commandExecution",
          id,
          command: "x",
          changed: method === "item/started" ? null : changed,
        };
        listener({ method, params: { item } });
      }
  };

  runTogether("a", "b");
  expect(write).toHaveBeenCalledTimes(1);
  runTogether("c", "d");
  expect(write).toHaveBeenCalledTimes(2);
});
