import * as fs from "node:fs";
import * as fc from "fast-check";
import { expect } from "vitest";
import { openFolder, patch, update } from "./support.ts";

/** Makes random edits, and checks undo and redo after each run. Gives how many runs changed anything. */
export async function undoRandomEdits(numRuns: number) {
  const { thread, at, tree, undo } = await openFolder({
    a: "\ufeffone\r\ntwo\nthree",
    b: "one\n\ttwo\n",
    "d/c": Buffer.from([1, 0, 200]),
    "d/e": "",
  });
  fs.chmodSync(at("b"), 0o711);
  fs.symlinkSync("b", at("link"));
  fs.symlinkSync("nowhere/yet", at("dangling"));
  const original = tree();
  const name = fc.constantFrom("a", "b", "d/c", "d/e", "link", "dangling", "a/x", "n", "n/m/o", "n/p");
  const word = fc.constantFrom("one", "two", "three", "é", "");
  const operation = fc.oneof(
    fc.tuple(name, word, word).map(([file, from, to]) => update(file, from, to)),
    fc.tuple(name, word).map(([file, text]) => `*** Add File: ${file}\n+${text}`),
    name.map((file) => `*** Delete File: ${file}`),
    fc.tuple(name, name).map(([file, to]) => `*** Update File: ${file}\n*** Move to: ${to}\n+end`),
  );
  const call = fc.oneof(
    {
      weight: 3,
      arbitrary: fc.array(operation, { minLength: 1, maxLength: 2 }).map((all) => ["apply_patch", patch(...all)]),
    },
    fc.tuple(name, word).map(([path, content]) => ["write_file", { path, content }]),
    fc
      .tuple(name, word)
      .map(([path, to]) => ["edit_file", { path, old_string: "e", new_string: to, replace_all: true }]),
  );
  let edited = 0;
  const property = fc.asyncProperty(fc.array(call, { maxLength: 12, size: "max" }), async (calls) => {
    await thread.run(`for (const [tool, input] of ${JSON.stringify(calls)}) await tools[tool](input).catch(() => {})`);
    const after = tree();
    const { undoId, conflicts } = await undo();
    expect([conflicts, tree()]).toEqual([[], original]);
    if (!undoId) return;
    edited++;
    expect((await undo({ undoId }, "changes/redo")).conflicts).toEqual([]);
    const files = (all) => Object.entries(all).filter(([, entry]) => entry !== "folder");
    expect(files(tree())).toEqual(files(after));
    expect([(await undo()).conflicts, tree()]).toEqual([[], original]);
  });
  await fc.assert(property, { seed: 5, numRuns, endOnFailure: true });
  return edited;
}
