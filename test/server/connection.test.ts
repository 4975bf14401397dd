import { EventEmitter, once } from "node:events";
import { expect, test } from "vitest";
import { ListEvent, ThreadEvent } from "../../src/protocol/app/events.ts";
import { toSnapshot } from "../../src/protocol/app/reducer.ts";
import { startOwner } from "../support/owner.ts";

const initialize = (capabilities = {}) => ({
  id: "hello",
  method: "initialize",
  params: { clientInfo: { name: "raw", version: "1" }, capabilities },
});

/** A client that sends any message and keeps everything it gets. */
function rawClient(server) {
  const arrivals = new EventEmitter();
  const got = [];
  const connection = server.connect((messages) => arrivals.emit("some", got.push(...messages)));
  async function ask(request) {
    connection.receive(request);
    while (!got.some(({ id }) => id === request.id)) await once(arrivals, "some");
    return got.splice(
      got.findIndex(({ id }) => id === request.id),
      1,
    )[0];
  }
  return { got, ask, connection, arrivals };
}

test("a request out of order, unknown or malformed gets Codex's error code and a reason", async () => {
  const { ask, connection } = rawClient((await startOwner()).server);
  const refusal = (pattern) => ({ error: { code: -32600, message: expect.stringMatching(pattern) } });
  expect(await ask({ id: 1, method: "thread/list" })).toMatchObject(refusal(/initialize first/));
  expect(await ask(initialize())).toHaveProperty("result.userAgent");
  expect(await ask(initialize())).toMatchObject(refusal(/only once/));
  for (const junk of [null, "text", [], { method: "initialized" }]) connection.receive(junk);
  expect(await ask({ id: 2, method: "constructor" })).toMatchObject(refusal(/no method constructor/));
  expect(await ask({ id: 3, method: "thread/resume", params: { threadId: "../x" } })).toMatchObject(
    refusal(/threadId/),
  );
  expect(await ask({ id: 4, method: "thread/resume", params: { threadId: crypto.randomUUID() } })).toMatchObject(
    refusal(/no thread/),
  );
  expect(await ask({ id: 5, method: "thread/start", params: { cwd: "/no/such/folder" } })).toMatchObject(
    refusal(/not a folder/),
  );
});

test("past 20,000 open requests, the rest are told that the server is overloaded", async () => {
  const { ask, got, connection, arrivals } = rawClient((await startOwner()).server);
  await ask(initialize());
  for (let id = 0; id < 20_010; id++) connection.receive({ id, method: "cell/list" });
  while (got.length < 20_010) await once(arrivals, "some");
  expect(new Set(got.map(({ id }) => id)).size).toBe(20_010);
  expect(got.flatMap(({ error }) => error?.code ?? [])).toEqual(Array(10).fill(-32001));
});

test("events match their schemas and are numbered without a gap, and a late client's snapshot equals their sum", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const [all, bystander] = [rawClient(owner.server), rawClient(owner.server)];
  await all.ask(initialize({ allThreads: true }));
  await bystander.ask(initialize());
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const source =
    'store("k", 1); await tools.list_files(); text("x".repeat(1e6)); await tools.exec_command({ cmd: "echo hi" })';
  (await owner.step(await owner.model.next(), source)).say("Done.");
  await turn.outcome;

  const numbers = all.got.flatMap(({ params }) => params.seq ?? []);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  expect(all.got.filter((event) => !ThreadEvent.or(ListEvent).safeParse(event).success)).toEqual([]);
  expect(JSON.stringify(all.got).length).toBeLessThan(400_000);
  expect(new Set(bystander.got.map(({ method }) => method))).toEqual(
    new Set(["host/changed", "thread/started", "thread/status/changed"]),
  );

  const { result } = await bystander.ask({ id: 1, method: "thread/resume", params: { threadId: thread.id } });
  expect(result.snapshot).toEqual(toSnapshot(thread.state));
});

test("a turn runs on with no client, and a thread that nobody uses is freed for other windows", async () => {
  const owner = await startOwner({ toolMode: "direct" });
  const watcher = rawClient(owner.server);
  await watcher.ask(initialize());
  const thread = await owner.newThread();
  await thread.send("Go");
  thread.projection.close();
  (await owner.model.next()).say("Nobody was looking.");
  while (watcher.got.at(-1)?.params.status?.type !== "notLoaded") await once(watcher.arrivals, "some");

  const elsewhere = await (await startOwner({}, owner.folders)).open(thread.id);
  expect([elsewhere.readOnly, elsewhere.items("agentMessage")]).toMatchObject([
    null,
    [{ text: "Nobody was looking." }],
  ]);
});
