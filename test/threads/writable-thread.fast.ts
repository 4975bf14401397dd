import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ThreadView } from "../../src/journal/view.ts";
import type { ThreadOptions } from "../../src/protocol/app/thread-options.ts";
import { Family } from "../../src/threads/family.ts";
import { startMemoryOwner, toolWithPlan } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";

test("each thread has its own instance of a tool, which is disposed of when that thread closes", async () => {
  const disposed: [calls: number, why: string][] = [];
  const count = {
    ...toolWithPlan("count", () => expect.unreachable()),
    open() {
      let calls = 0;
      return {
        plan: async () => ({ kind: "internal", subject: "", run: async () => ++calls }),
        dispose: async (why: string) => void disposed.push([calls, why]),
      };
    },
  };
  const owner = await startMemoryOwner({}, scratchFolders(), { extraTools: [count] });
  const [first, second] = [await owner.newThread(), await owner.newThread()];
  const counted = [];
  for (const thread of [first, first, second]) counted.push((await thread.run("text(await tools.count({}))")).text);
  expect([counted, disposed]).toEqual([["1", "2", "1"], []]);

  await owner.client.request("thread/archive", { threadId: first.id });
  expect(disposed).toEqual([[2, expect.stringMatching(/archived/)]]);
  await owner.server.close("The window was closed.");
  expect(disposed.slice(1)).toEqual([[1, "The window was closed."]]);
});

test("a call with an effect is in the journal on disk, as allowed, before it starts", async () => {
  const folders = scratchFolders();
  let journal = "";
  const edit = toolWithPlan("edit", () => ({
    kind: "write",
    subject: "a",
    action: { kind: "write", paths: [path.join(folders.cwd, "a")] },
    preview: async () => [],
    run: async () =>
      void (journal = readFileSync(path.join(folders.home, "threads", thread.id, "journal.jsonl"), "utf8")),
  }));
  const thread = await (await startMemoryOwner({}, folders, { extraTools: [edit] })).newThread();

  await thread.run("await tools.edit({})");

  expect(JSON.parse(journal.trimEnd().split("\n").at(-1)!).event.params.item).toMatchObject({
    tool: "edit",
    status: "inProgress",
    allowedBecause: "It is inside the workspace.",
  });
});

test.for<[ThreadOptions, RegExp]>([
  [{ sandbox: "read-only", "approvals.policy": "never" }, /Denied.*never.*read-only/],
  [{ plan: true }, /Denied.*plan mode/],
])(
  "a thread's options %j win over the user's settings, in that thread alone, and after a reload",
  async ([options, refusal]) => {
    const settings = { sandbox: "danger-full-access" } as const;
    const write = 'await tools.write_file({ path: "a", content: "" })';
    const owner = await startMemoryOwner({});
    const { id } = (await owner.client.request("thread/start", { cwd: owner.cwd, options })).thread;
    const thread = await owner.open(id);
    expect((await thread.run(write)).error).toMatch(refusal);

    owner.configure(settings);
    await thread.send("Go");
    (await owner.model.next()).call("write_file", { path: "a", content: "" });
    expect((await owner.model.next()).lastOutput).toMatch(refusal);
    await owner.server.close();

    const next = await startMemoryOwner(settings, owner.folders);
    expect((await (await next.open(id)).run(write)).error).toMatch(refusal);
    expect(existsSync(path.join(owner.cwd, "a"))).toBe(false);
    expect((await (await next.newThread()).run(write)).error).toBeNull();
  },
);

test.for([
  ["reading its journal", () => vi.spyOn(ThreadView.prototype, "contents")],
  ["settling its changes", () => vi.spyOn(Family.prototype, "recoverChanges")],
] as const)("a thread works again after a passing error in %s", async ([, spyOnStep]) => {
  const thread = await (await startMemoryOwner()).newThread();
  const step = spyOnStep().mockRejectedValueOnce(new Error("Too many open files"));
  onTestFinished(() => step.mockRestore());
  await expect(thread.run("text(1)")).rejects.toThrow(/Too many open files/);
  expect((await thread.run("text(1)")).text).toBe("1");
});
