import { expect, test } from "vitest";
import { textOf } from "../../src/protocol/content.ts";
import { listen, webSocketClient } from "../server/support.ts";
import { ASK, IDLE, startOwner } from "../support/owner.ts";
import { nextNews } from "./support.ts";

async function twoWindows() {
  const one = await startOwner({ sandbox: "danger-full-access" });
  const two = await startOwner({ sandbox: "danger-full-access" }, one.folders);
  const first = await one.newThread();
  await first.run('store("k", 7)');
  return { one, two, first, second: await two.open(first.id), threadId: first.id };
}

test("one window writes at a time, the other says so and can take over, and no accepted message is lost", async () => {
  const { one, two, first, second, threadId } = await twoWindows();
  await first.send("From the first");
  (await one.model.next()).exec(IDLE);
  await second.until(() => second.cell("2"));
  expect([first.readOnly, second.readOnly]).toEqual([null, expect.stringMatching(/Another window/)]);
  await expect(second.send("Too soon")).rejects.toMatchObject({ code: "thread_locked" });

  await two.client.request("thread/takeOver", { threadId });
  await Promise.all([first.until(() => first.readOnly), second.until(() => second.readOnly === null)]);
  expect(second.cell("2")).toMatchObject({ status: "lost", error: expect.stringMatching(/took the thread over/) });
  const turn = await second.send("From the second");
  const request = await two.step(await two.model.next(), 'text(load("k"))');
  expect([JSON.stringify(request.body.input).includes("From the first"), request.lastOutput.at(-1)]).toEqual([
    true,
    "7",
  ]);
  request.say("Done.");
  await turn.outcome;
  await first.until(() => first.items("agentMessage")[0]?.text === "Done.");

  await Promise.all([one.server.close(), two.server.close()]);
  const reopened = await (await startOwner({}, one.folders)).open(threadId);
  expect(reopened.items("userMessage").map(({ content }) => textOf(content))).toEqual([
    "From the first",
    "From the second",
  ]);
});

test("either window can just send while the other is idle", async () => {
  const { one, two, first, second } = await twoWindows();
  for (const [n, [owner, thread]] of (
    [
      [two, second],
      [one, first],
      [two, second],
    ] as const
  ).entries()) {
    const turn = await thread.send(`Message ${n}`);
    (await owner.model.next()).say(`Reply ${n}`);
    expect(await turn.outcome).toMatchObject({ status: "completed" });
  }
  await first.until(() => first.items("agentMessage")[2]?.text);
  expect(first.items("agentMessage").map(({ text }) => text)).toEqual(["Reply 0", "Reply 1", "Reply 2"]);
});

test("a follower reads the store and the review without taking the thread, and is asked no questions", async () => {
  const { one, two, first, second, threadId } = await twoWindows();
  await first.run('await tools.write_file({ path: "a.txt", content: "a" })');
  await second.until(() => second.state.changes.pendingFiles === 1);
  expect(await two.client.request("store/read", { threadId, key: "k" })).toMatchObject({ json: "7" });
  expect((await two.client.request("changes/list", { threadId, scope: { type: "thread" } })).files).toHaveLength(1);

  one.writeRules(ASK);
  expect(await first.start('await tools.exec_command({ cmd: "true" })')).toBe("3");
  await first.nextApproval();
  await first.run('text("after the question")');
  await second.ended("4");
  const { thread, snapshot } = await two.client.request("thread/read", { threadId });
  expect([snapshot.approvals, thread.status]).toEqual([[], { type: "active", activeFlags: ["waitingOnApproval"] }]);
  await (await first.nextApproval()).answer("decline");
  await second.ended("3");
  expect((await two.client.request("thread/read", { threadId })).thread.status).toEqual({ type: "idle" });
});

test("Codex's clients on both sides of a take-over see each turn start and end once", async () => {
  const { one, two, first, second, threadId } = await twoWindows();
  const clients = [];
  for (const { server } of [one, two]) {
    const client = await webSocketClient((await listen(server)).url);
    await client.initialize();
    await client.call("thread/resume", { threadId });
    clients.push(client);
  }
  await first.send("From the first");
  await one.model.next();
  await two.client.request("thread/takeOver", { threadId });
  await second.send("From the second");
  (await two.model.next()).say("Done.");

  for (const client of clients) {
    await client.next("turn/completed", ({ turn }) => turn.status === "completed");
    const story = client.got.flatMap(({ method, params }) =>
      method === "item/completed" ? (params.item.text ?? params.item.content[0].text) : (params?.turn?.status ?? []),
    );
    expect(story.join(", ")).toBe(
      "inProgress, From the first, interrupted, inProgress, From the second, Done., completed",
    );
  }
});

test("a client of Codex's on a follower is given the whole of a reply in deltas", async () => {
  const { one, two, first, threadId } = await twoWindows();
  const client = await webSocketClient((await listen(two.server)).url);
  await client.initialize();
  await client.call("thread/resume", { threadId });
  await first.send("Go");
  const reply = (await one.model.next()).stream();
  reply.text("The start");
  await client.next("item/agentMessage/delta");
  reply.text(" and the end.");
  reply.end();
  await client.next("turn/completed");
  expect(
    client
      .all("item/agentMessage/delta")
      .map(({ delta }) => delta)
      .join(""),
  ).toBe("The start and the end.");
});

test("a window that is taking a message keeps the thread when another one sends too", async () => {
  const [asked, found] = [Promise.withResolvers<void>(), Promise.withResolvers<never>()];
  const one = await startOwner({}, undefined, { resolveModel: () => (asked.resolve(), found.promise) });
  const first = await one.newThread();
  await first.run("1");
  const second = await (await startOwner({}, one.folders)).open(first.id);
  const sent = first.send("From the first");
  await asked.promise;
  await expect(second.send("From the second")).rejects.toMatchObject({ code: "thread_locked" });
  found.reject(new Error("No such model"));
  await expect(sent).rejects.toThrow("No such model");
});

test("a list learns of the threads that another window starts, renames and deletes", async () => {
  const one = await startOwner();
  const { client } = await startOwner({}, one.folders);
  await client.request("thread/list", {});
  const [started, thread] = [nextNews(client, "thread/started"), await one.newThread()];
  const threadId = thread.id;
  await thread.run("text(1)");
  expect(await started).toMatchObject({ thread: { id: threadId, preview: "text(1)" } });

  const updated = nextNews(client, "thread/updated");
  await one.client.request("thread/name/set", { threadId, name: "Sums" });
  expect(await updated).toMatchObject({ thread: { name: "Sums" } });
  const deleted = nextNews(client, "thread/deleted");
  await one.client.request("thread/delete", { threadId });
  expect(await deleted).toEqual({ threadId });
});

test("deleting a thread stops the window that works in it, and tells that one", async () => {
  const { one, two, first, threadId } = await twoWindows();
  await first.start(IDLE);
  const deleted = nextNews(one.client, "thread/deleted");
  await two.client.request("thread/delete", { threadId });
  expect(await deleted).toEqual({ threadId });
  expect((await one.client.request("cell/list", {})).data).toEqual([]);
  await expect(first.send("Hello")).rejects.toMatchObject({ code: "not_found" });
});
