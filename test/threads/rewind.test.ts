import { mkdirSync, watch } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { textOf } from "../../src/protocol/content.ts";
import { readWhole, spawnOwner } from "../journal/support.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { startMockModel } from "../support/mock-model.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";

test("a rewind ends a background process of the old branch, and names it", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  const turn = await thread.send("Serve");
  const source = 'text((await tools.exec_command({ cmd: "echo pid $$; exec sleep 600", yield_time_ms: 250 })).output)';
  (await owner.step(await owner.model.next(), source)).say("Serving.");
  const turnId = (await turn.outcome).id;
  const [, pid] = await thread.until(() => /pid (\d+)/.exec(thread.items("commandExecution")[0].aggregatedOutput));

  await owner.client.request("thread/rewind", { threadId: thread.id, turnId });
  expect(() => process.kill(Number(pid), 0)).toThrow(/ESRCH/);
  await thread.until(() => thread.notices().join().includes('stopped the background process "echo pid'));
  expect(thread.state.processes.size).toBe(0);
});

test("what later commands did beyond the reach of undo is named to the person and the model", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  mkdirSync(path.join(owner.cwd, "node_modules"));
  owner.write(".gitignore", "node_modules\n");
  const thread = await owner.newThread();
  const turn = await thread.send("Install");
  const source = 'await tools.exec_command({ cmd: "touch node_modules/new.js lock.json" })';
  (await owner.step(await owner.model.next(), source)).say("Installed.");
  const point = { threadId: thread.id, turnId: (await turn.outcome).id };
  await owner.client.request("changes/restore", point);
  await owner.client.request("thread/rewind", point);
  await thread.send("Again");
  const sent = JSON.stringify((await owner.model.next()).body.input);
  expect([/may have changed.*node_modules/.test(sent), sent.includes("lock.json")]).toEqual([true, false]);
  expect(thread.notices()[0]).toContain('Undo does not cover what later commands did to "node_modules".');
});

test.for([
  { when: "the old branch is being copied", folder: "home/signals", file: /\.delete$/ },
  { when: "the new journal is being written", folder: "home/threads/ID", file: /^journal\.jsonl\.new$/ },
  { when: "the journal has just been replaced", folder: "home/threads/ID", file: /^journal\.jsonl$/ },
])("a kill when $when loses no message, and leaves no half of a thread", async ({ folder, file }) => {
  const folders = scratchFolders();
  await using model = await startMockModel();
  const killed = await spawnOwner(folders, model.url);
  const thread = await killed.newThread();
  for (const message of ["Apple", "Banana"]) {
    const turn = await thread.send(message);
    (await model.next()).say("Done.");
    await turn.outcome;
  }
  const { promise: dead, resolve } = Promise.withResolvers();
  const watcher = watch(path.join(folders.root, folder.replace("ID", thread.id)), (event, name) => {
    if (event === "rename" && file.test(name ?? "")) resolve(killed.kill());
  });
  onTestFinished(() => watcher.close());
  killed.client
    .request("thread/rewind", { threadId: thread.id, turnId: [...thread.state.turns.keys()][1] })
    .catch(() => {});
  await dead;

  const owner = await startMemoryOwner({}, folders);
  const found: string[] = [];
  for (const { id } of (await owner.client.request("thread/list", {})).data) {
    const items = [...(await readWhole(owner.client, id)).entries.values()].map(({ item }) => item);
    const messages = items.flatMap((item) => (item.type === "userMessage" ? textOf(item.content) : []));
    found.push(`${id === thread.id ? "thread" : "branch"}: ${messages.join(" ")}`);
  }
  expect([
    ["thread: Apple Banana"],
    ["branch: Apple Banana", "thread: Apple Banana"],
    ["branch: Apple Banana", "thread: Apple"],
  ]).toContainEqual(found.sort());
  expect((await (await owner.open(thread.id)).run("text(1)")).text).toBe("1");
});
