import { mkdirSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startOwner } from "../support/owner.ts";

test("a stored value that cannot be read for a while is not dropped", async () => {
  const first = await startOwner();
  const stored = await first.newThread();
  await stored.run('store("large", "x".repeat(100_000))');
  await first.server.close();
  const blobs = path.join(first.home, "threads", stored.id, "blobs");
  const [file, aside] = [path.join(blobs, readdirSync(blobs)[0]), path.join(first.root, "aside")];
  // Reading a folder fails for every user, as a file does when a process has too many open.
  renameSync(file, aside);
  mkdirSync(file);

  const thread = await (await startOwner({}, first.folders)).open(stored.id);
  await expect(thread.run("text(1)")).rejects.toThrow(/"large" cannot be read.*Try again/);
  rmdirSync(file);
  renameSync(aside, file);
  expect((await thread.run('text(load("large").length)')).text).toBe("100000");
});
