import { existsSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

const say = (text: string) => [{ type: "text" as const, text }];

async function startTurn(settings = {}) {
  const owner = await startMemoryOwner(settings);
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const request = await owner.model.next();
  const ids = { threadId: thread.id, turnId: [...thread.state.turns.keys()][0] };
  return {
    owner,
    thread,
    turn,
    request,
    steer: (text: string) =>
      owner.client.request("turn/steer", { threadId: thread.id, expectedTurnId: ids.turnId, input: say(text) }),
    handBack: () => owner.client.request("turn/handBack", ids),
    deliveries: () => thread.items("userMessage").map(({ steering }) => steering),
  };
}

test("a message sent while the model answers is queued, then applied, and the turn goes on to answer it", async () => {
  const { owner, thread, turn, request, steer, deliveries } = await startTurn();
  await steer("Use tabs");
  await thread.send("And be brief");
  await thread.until(() => deliveries().length === 3);
  expect(deliveries()).toEqual([undefined, "queued", "queued"]);

  request.say("Done with spaces.");
  const next = await owner.model.next();
  expect(next.sent).toMatch(/Done with spaces.*Use tabs.*And be brief/);
  next.say("Tabs now.");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
  expect([deliveries(), thread.state.turns.size]).toEqual([[undefined, "applied", "applied"], 1]);
});

test("a message wakes the wait for a cell, which runs on, and the calls behind it do not overtake it", async () => {
  const { owner, thread, request, steer } = await startTurn();
  request.calls([
    ["exec", `// @exec: {"yield_time_ms": 600000}\ntext("started"); ${IDLE}`],
    ["write_file", { path: "after.txt", content: "" }],
  ]);
  await thread.until(() => thread.cell("1")?.output.length);
  await steer("How is it going?");
  const next = await owner.model.next();
  expect(next.sent).toMatch(/Script running with cell ID 1.*started.*Not run.*How is it going/);
  expect([thread.cell("1")?.status, existsSync(path.join(owner.cwd, "after.txt"))]).toEqual(["inProgress", false]);
});

test("a cell says that it is handed back for as long as it runs and the model does not wait for it", async () => {
  const { owner, thread, request, handBack } = await startTurn();
  request.exec(`// @exec: {"yield_time_ms": 600000}\n${IDLE}`);
  await thread.until(() => thread.cell("1"));
  expect(thread.cell("1")).not.toHaveProperty("handedBack");
  await handBack();
  await thread.until(() => thread.cell("1")?.handedBack);

  (await owner.model.next()).call("wait", { cell_id: "1", yield_time_ms: 600_000 });
  await thread.until(() => !thread.cell("1")?.handedBack);
  expect(thread.cell("1")?.status).toBe("inProgress");
});

test("a message whose turn ends first is handed back, and reaches no other turn", async () => {
  const { owner, thread, turn, steer, deliveries } = await startTurn();
  await steer("Too late");
  await turn.interrupt();
  await turn.outcome;
  expect(deliveries()).toEqual([undefined, "returned"]);
  await expect(steer("Later still")).rejects.toMatchObject({ code: "conflict" });

  await thread.send("A new request");
  const next = await owner.model.next();
  await expect(steer("Aimed at the old turn")).rejects.toMatchObject({ code: "conflict" });
  expect(next.sent).not.toMatch(/Too late|Later still/);
  expect(deliveries()).toEqual([undefined, "returned", undefined]);
});

test("a message sent while a turn is being stopped starts the next one", async () => {
  const { owner, thread, turn } = await startTurn();
  await Promise.all([turn.interrupt(), thread.send("Do this instead")]);
  expect((await owner.model.next()).sent).toContain("Do this instead");
  expect([...thread.state.turns.values()].map(({ status }) => status)).toEqual(["interrupted", "inProgress"]);
});

test("text attached to a message has the workspace's secrets masked, and a broken image is refused", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  owner.write(".env", "API_TOKEN=hunter2hunter2\n");
  const start = (...more) =>
    owner.client.request("turn/start", { threadId: thread.id, input: [...say("Look"), ...more] });
  await expect(start({ type: "image", url: "data:image/png;base64,AAAA" })).rejects.toThrow(/must be a PNG/);
  await start(...say("const token = 'hunter2hunter2'"));
  expect((await owner.model.next()).sent).toMatch(/const token = '(?!hunter2)/);
});
