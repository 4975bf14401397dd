import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { openFolder, patch, update } from "../../changes/support.ts";
import { startMemoryOwner, toolWithPlan } from "../../support/memory-owner.ts";

/** A turn whose first request is waiting. A cell's `tools.pause()` waits for `resume`. */
async function begin(files: Record<string, string>) {
  const { promise, resolve: resume } = Promise.withResolvers<void>();
  const pause = toolWithPlan("pause", () => ({ kind: "internal", subject: "", run: () => promise }));
  const folder = await openFolder(files, { start: startMemoryOwner, ports: { extraTools: [pause] } } as any);
  await folder.thread.send("Go");
  const run = async (source: string) => folder.owner.step(await folder.owner.model.next(), source) as Promise<any>;
  return { ...folder, resume, run };
}

const FILES = { a: "0", z: "0", "sub/b": "0", "sub/c": "0", "sub/AGENTS.md": "Never edit c." };
const write = (path: string) => `await tools.write_file({ path: "${path}", content: "1" }).catch(() => {});`;
const HAND_BACK = 'text("paused"); yield_control(); await tools.pause({});';

test("the model is told of an edit that was held back, even if the cell catches the error", async () => {
  const { run, read } = await begin(FILES);
  const next = await run(write("a") + write("sub/b") + write("z"));
  expect(["a", "sub/b", "z"].map(read)).toEqual(["1", "0", "0"]);
  expect(next.sent).toMatch(/Cell 1's edit of [^ ]*sub.b[^ ]* was not run.*Never edit c/);
});

test("a cell that was held back stays so after the model has been sent the instructions", async () => {
  const { run, read, resume, thread } = await begin(FILES);
  await run(write("sub/b") + HAND_BACK + write("sub/c"));
  resume();
  await thread.ended("1");
  expect(["sub/b", "sub/c"].map(read)).toEqual(["0", "0"]);
});

test("holding back an earlier cell does not refuse the calls of the model's next reply", async () => {
  const { run, read, resume, thread, owner } = await begin(FILES);
  const next = await run(HAND_BACK + write("sub/b"));
  resume();
  await thread.ended("1");
  await owner.step(next, write("a"));
  expect(["sub/b", "a"].map(read)).toEqual(["0", "1"]);
});

test("a cell is not held back by the instructions that it has just written", async () => {
  const { run, at } = await begin({});
  await run(write("app/AGENTS.md") + write("app/src/main.ts"));
  expect(existsSync(at("app/src/main.ts"))).toBe(true);
});

test("an edit does not overtake an earlier one that is being checked", async () => {
  const { run, read } = await begin({ a: "one\n", "sub/b": "b\n" });
  const patches = [patch(update("a", "one", "two"), update("sub/b", "b", "B")), patch(update("a", "two", "three"))];
  await run(`await Promise.all(${JSON.stringify(patches)}.map((each) => tools.apply_patch(each)))`);
  expect(read("a")).toBe("three\n");
});

test("a rule that names a folder with no closing slash applies to the files in it", async () => {
  const { run, read } = await begin({
    "src/api/a.ts": "0",
    "src/apiary.ts": "0",
    ".claude/rules/api.md": "---\npaths: src/api\n---\nValidate all input.",
  });
  const next = await run(write("src/apiary.ts") + write("src/api/a.ts"));
  expect(["src/apiary.ts", "src/api/a.ts"].map(read)).toEqual(["1", "0"]);
  expect(next.sent).toContain("Validate all input.");
});
