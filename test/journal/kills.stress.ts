import { expect, test } from "vitest";
import { startOwner } from "../support/owner.ts";
import { killAtRandom } from "./random-kills.ts";
import { spawnOwner } from "./support.ts";

test("200 kills at random moments lose nothing that was acknowledged, and each thread takes a new turn", async () => {
  const { faults, lostCells, commits } = await killAtRandom(200);
  expect(faults).toEqual([]);
  expect(Math.min(lostCells, commits), "kills must hit cells and follow commits").toBeGreaterThan(10);
}, 900_000);

test("a writer that is frozen gives a clear error, and keeps its thread when it wakes", async () => {
  const owner = await startOwner();
  const doomed = await spawnOwner(owner.folders, owner.model.url);
  const theirs = await doomed.newThread();
  await theirs.run("1");
  doomed.child.kill("SIGSTOP");
  await expect(owner.client.request("thread/takeOver", { threadId: theirs.id })).rejects.toMatchObject({
    code: "thread_locked",
    message: expect.stringMatching(/does not answer/),
  });
  doomed.child.kill("SIGCONT");
  expect((await theirs.run("2")).cellId).toBe("2");
}, 60_000);
