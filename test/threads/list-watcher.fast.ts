import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ThreadDirectory } from "../../src/journal/directory.ts";
import { ThreadIndex } from "../../src/journal/index/thread-index.ts";
import { journalIn } from "../../src/journal/reading.ts";
import { ListWatcher } from "../../src/threads/list-watcher.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

test("a thread that was just unarchived is not announced as archived by an index that lags", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const threadId = thread.id;
  await thread.run("text(1)");
  await owner.client.request("thread/archive", { threadId });
  await owner.server.close();
  const directory = new ThreadDirectory(owner.home);
  const watcher = new ListWatcher(new ThreadIndex(directory, console), directory);

  appendFileSync(journalIn(directory.folderOf(threadId)), '{"type":"archived","archived":false}\n');

  expect(await watcher.poll(() => false)).toMatchObject([
    { method: "thread/started", params: { thread: { id: threadId } } },
  ]);
});
