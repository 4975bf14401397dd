import { mkdirSync, readdirSync, truncateSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Blobs } from "../../src/journal/blobs.ts";
import { sha256 } from "../../src/os/digest.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import { noise } from "./support.ts";

test("a blob of any size comes back, and `filesOf` names all that was written", async () => {
  const { root } = scratchFolders();
  const length = fc.oneof(fc.nat(400_000), fc.constantFrom(0, 131_072, 131_073, 1_048_577));
  const blobs = new Blobs(root);
  const hashes: string[] = [];
  await fc.assert(
    fc.asyncProperty(length, fc.boolean(), fc.boolean(), async (size, isNoise, isSync) => {
      const bytes = isNoise ? noise(1, size) : Buffer.alloc(size);
      const hash = isSync ? blobs.keepSync(bytes) : await blobs.keep(bytes);
      hashes.push(hash);
      expect(hash).toBe(sha256(bytes));
      expect((await blobs.load(hash)).equals(bytes)).toBe(true);
    }),
    { seed: 1, numRuns: 30 },
  );
  expect(await blobs.filesOf(hashes)).toEqual(new Set(readdirSync(blobs.folder)));
});

test("a plain blob of version 1 loads", async () => {
  const blobs = new Blobs(scratchFolders().root);
  const bytes = noise(1, 300_000);
  mkdirSync(blobs.folder);
  writeFileSync(path.join(blobs.folder, sha256(bytes)), bytes);
  expect((await blobs.load(sha256(bytes))).equals(bytes)).toBe(true);
});

test("a new version does not inherit a chunk that a power cut emptied", async () => {
  const blobs = new Blobs(scratchFolders().root);
  const first = await blobs.keep(noise(1, 300_000));
  for (const name of readdirSync(blobs.folder)) truncateSync(path.join(blobs.folder, name));
  await expect(blobs.load(first)).rejects.toThrow(/missing or damaged/);
  expect(await blobs.load(await blobs.keep(noise(1, 300_001)))).toHaveLength(300_001);
});

test("other work runs while a large blob is kept", async () => {
  const blobs = new Blobs(scratchFolders().root);
  const kept = blobs.keep(noise(1, 2_000_000));
  await new Promise(setImmediate);
  const writtenMeanwhile = readdirSync(blobs.folder).length;
  await kept;
  expect(writtenMeanwhile).toBeLessThan(4);
});

test("collection and a fork keep the chunks that a value shares with a replaced one", async () => {
  const first = await startMemoryOwner();
  const thread = await first.newThread();
  await thread.run('store("rows", Array.from({ length: 100_000 }, (_, row) => row))');
  await thread.run('store("rows", load("rows").with(50_000, "changed"))');
  await first.server.close();

  const owner = await startMemoryOwner({}, first.folders);
  const fork = await owner.client.request("thread/fork", { threadId: thread.id });
  await owner.client.request("thread/delete", { threadId: thread.id });
  const cell = await (await owner.open(fork.thread.id)).run('text(load("rows").slice(49_999, 50_001))');
  expect(cell.text).toBe('[49999,"changed"]');
});
