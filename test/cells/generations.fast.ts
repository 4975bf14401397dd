import { expect, test } from "vitest";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

test("with store.restore off the new generation starts empty, and says that the store is lost", async () => {
  const owner = await startMemoryOwner({ "store.restore": false });
  const thread = await owner.newThread();
  await thread.run('store("k", 1)');
  owner.host.lose();
  await thread.until(() => thread.state.session.generation === 2);

  expect(await thread.run('text(load("k"))')).toMatchObject({ cellId: "g2:1", text: "undefined" });
  expect(thread.state.session.store).toEqual({ type: "lost" });
  expect(thread.state.storeKeys.size).toBe(0);
  await thread.send("Go");
  expect((await owner.model.next()).sent).toContain("The store was lost");
});

test("two threads never see each other's store, before or after the host is lost", async () => {
  const owner = await startMemoryOwner();
  const [a, b] = [await owner.newThread(), await owner.newThread()];
  await a.run('store("k", "a"); store("only a", 1)');
  await b.run('store("k", "b")');
  const read = async (thread) => (await thread.run('text([load("k"), load("only a")])')).text;
  expect([await read(a), await read(b)]).toEqual(['["a",1]', '["b",null]']);

  owner.host.lose();
  expect([await read(a), await read(b)]).toEqual(['["a",1]', '["b",null]']);
  expect([a.state.session.generation, b.state.session.generation]).toEqual([2, 2]);
});

test("the model is told of a lost cell that it was not waiting on", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  (
    await owner.step(
      await owner.model.next(),
      `await tools.write_file({ path: "a", content: "" }); yield_control(); ${IDLE}`,
    )
  ).say("Running.");
  await turn.outcome;
  owner.host.lose();
  await thread.ended("1");

  await thread.send("Well?");
  expect((await owner.model.next()).sent).toMatch(/Cell 1 was lost.*Finished.*write_file/);
});
