import { cpSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { WindowExceeded } from "../../src/models/faults.ts";
import { textOf } from "../../src/protocol/content.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import type { ScriptedRequest } from "../support/scripted-model.ts";

type Owner = Awaited<ReturnType<typeof startMemoryOwner>>;
type Thread = Awaited<ReturnType<Owner["newThread"]>>;

const [DELETE, KEEP] = ["Delete the docs folder", "No wait, keep it"];
const FAILURE = new CodeModeError("model_failed", "The provider is down.");

const lastTurn = (thread: Thread) => [...thread.state.turns.values()].at(-1)!;
const retry = (owner: Owner, thread: Thread, turnId = lastTurn(thread).id) =>
  owner.client.request("turn/retry", { threadId: thread.id, turnId });
const spoken = ({ messages }: ScriptedRequest) =>
  messages.flatMap((message) => {
    if (message.role === "tool" || (message.role === "user" && message.notice)) return [];
    return message.content.flatMap((part) => (part.type === "text" ? part.text : []));
  });
const transcript = (thread: Thread) =>
  [...thread.state.entries.values()].flatMap(({ item }) =>
    item.type === "userMessage" ? textOf(item.content) : item.type === "agentMessage" ? item.text : [],
  );

async function fail(thread: Thread, request: ScriptedRequest) {
  request.fail(FAILURE);
  await thread.until(() => lastTurn(thread).status === "failed");
}

async function startTurn() {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send(DELETE);
  return { owner, thread, turn, request: await owner.model.next() };
}

test("a retry is the request that failed, however often, and without the reply that broke off", async () => {
  const { owner, thread, request } = await startTurn();
  await thread.send(KEEP);
  request.call("list_files", {});
  let failed = await owner.model.next();
  for (const partial of ["", "I will ke", "Keepi"]) {
    failed.stream(partial);
    await fail(thread, failed);
    await retry(owner, thread);
    const again = await owner.model.next();
    expect(again.sent).toBe(failed.sent);
    failed = again;
  }
  failed.say("Kept.");
  await thread.until(() => lastTurn(thread).status === "completed");
  await thread.send("Thanks");
  expect(spoken(await owner.model.next())).toEqual([DELETE, KEEP, "Kept.", "Thanks"]);
  expect(thread.items("userMessage")).toHaveLength(3);
});

test("a reply that broke off stays in the history when the person answers it", async () => {
  const { owner, thread, request } = await startTurn();
  request.stream("Deleting do");
  await fail(thread, request);
  await thread.send(KEEP);
  expect(spoken(await owner.model.next())).toEqual([DELETE, "Deleting do", KEEP]);
});

test("a retry after a reload carries, once, the messages that the failed turn never gave", async () => {
  const { owner, thread, request } = await startTurn();
  await thread.send("And the tests");
  await thread.send(KEEP);
  await fail(thread, request);
  await owner.server.close();

  const later = await startMemoryOwner({}, owner.folders);
  const reopened = await later.open(thread.id);
  for (let tries = 0; tries < 2; tries++) {
    await retry(later, reopened);
    const again = await later.model.next();
    expect(spoken(again)).toEqual([DELETE, "And the tests", KEEP]);
    await fail(reopened, again);
  }
});

test("going on after a crash carries the message that was queued", async () => {
  const { owner, thread } = await startTurn();
  await thread.send(KEEP);
  const { home } = scratchFolders();
  cpSync(owner.home, home, { recursive: true, filter: (file) => !/lock|\.sock/.test(file) });

  const later = await startMemoryOwner({}, { ...owner.folders, home });
  const reopened = await later.open(thread.id);
  expect(lastTurn(reopened).status).toBe("interrupted");
  await retry(later, reopened);
  expect(spoken(await later.model.next())).toEqual([DELETE, KEEP]);
});

test("only the last turn can be retried, once, and not if it completed", async () => {
  const { owner, thread, request } = await startTurn();
  const first = lastTurn(thread).id;
  await expect(retry(owner, thread)).rejects.toMatchObject({ code: "conflict" });
  await fail(thread, request);
  const twice = await Promise.allSettled([retry(owner, thread), retry(owner, thread)]);
  expect(twice.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  (await owner.model.next()).say("Done.");
  await thread.until(() => lastTurn(thread).status === "completed");
  for (const turnId of [first, lastTurn(thread).id])
    await expect(retry(owner, thread, turnId)).rejects.toMatchObject({ code: "conflict" });
});

test("a failed compaction is retried as a compaction, and answers no old message", async () => {
  const { owner, thread, turn, request } = await startTurn();
  request.say("Deleted.");
  await turn.outcome;
  await owner.client.request("thread/compact/start", { threadId: thread.id });
  const failed = await owner.model.next();
  await fail(thread, failed);
  await retry(owner, thread);
  const again = await owner.model.next();
  expect([again.sent, spoken(again)]).toEqual([failed.sent, [DELETE, "Deleted."]]);
  again.say("The docs are gone.");
  await thread.until(() => lastTurn(thread).status === "completed");
  expect(owner.model.requests).toHaveLength(3);
});

test("a message sent while the history is compacted is in the request that follows", async () => {
  const { owner, thread, request } = await startTurn();
  request.call("list_files", {});
  (await owner.model.next()).fail(new WindowExceeded("Too long.", undefined));
  const summary = await owner.model.next();
  await thread.send(KEEP);
  summary.say("The docs are to go.");
  expect(spoken(await owner.model.next()).at(-1)).toBe(KEEP);
});

test("a message sent while a request is being prepared is in that request", async () => {
  const { owner, thread, request } = await startTurn();
  vi.spyOn(owner.model, "window").mockImplementationOnce(() => thread.send(KEEP).then(() => 400_000));
  request.call("list_files", {});
  expect(spoken(await owner.model.next())).toEqual([DELETE, KEEP]);
});

test.each([0, 450])("a message is shown after a reply that did not have it, %i items later", async (items) => {
  const { owner, thread, request } = await startTurn();
  await thread.send(KEEP);
  request.stream("Deleting.");
  request.calls(Array.from({ length: items }, () => ["update_plan", { plan: [] }]));
  (await owner.model.next()).say("Restored.");
  await thread.until(() => lastTurn(thread).status === "completed");
  const reopened = await owner.open(thread.id);
  while (reopened.state.earlier !== null) await reopened.projection.loadEarlier();
  for (const view of [thread, reopened]) expect(transcript(view)).toEqual([DELETE, "Deleting.", KEEP, "Restored."]);
});
