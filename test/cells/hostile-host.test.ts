import { on, once } from "node:events";
import { readdirSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { ASK, startOwner } from "../support/owner.ts";

/** A host that shakes hands and opens sessions, and otherwise says whatever the test has it say. */
async function startHostileHost() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  onTestFinished(() => server.close());
  const executes = on(server, "execute");
  server.on("connection", (socket) => {
    const send = (message) => socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    socket.on("message", (data: Buffer) => {
      const { id, method, params } = JSON.parse(data.toString());
      if (method === "initialize") send({ id, result: params });
      else if (method === "session/open") send({ id, result: { sessionId: crypto.randomUUID() } });
      else if (method === "session/answers") server.emit("answers", params.answers);
      else if (method === "session/execute") server.emit("execute", { ...params, id, send });
      else if (id !== undefined) send({ id, result: null });
    });
  });

  async function nextCell() {
    const [{ id, sessionId, cellId, send }] = (await executes.next()).value;
    const emit = (events, session = sessionId) =>
      send({ method: "session/events", params: { sessionId: session, events } });
    return { cellId, send, emit, end: () => send({ id, result: { state: "completed", error: null, output: [] } }) };
  }
  return {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    nextCell,
    answers: () => once(server, "answers"),
  };
}

const write = (cellId, file, more = {}) => ({
  type: "call",
  cellId,
  callId: file,
  tool: "write_file",
  inputJson: JSON.stringify({ path: file, content: "" }),
  ...more,
});
const commit = (cellId, key) => ({ type: "commit", cellId, chunk: { writes: [{ key, json: "1" }], last: true } });

test("calls for another session, an ended cell or a tool that was not offered run nothing, and a repeat runs once", async () => {
  const host = await startHostileHost();
  const owner = await startOwner({ "host.url": host.url });
  const [a, b] = [await owner.newThread(), await owner.newThread()];
  await a.start("first");
  const ended = await host.nextCell();
  ended.end();
  await a.ended("1");
  await a.start("second");
  const live = await host.nextCell();
  await b.start("other thread");
  const other = await host.nextCell();

  live.emit([write(live.cellId, "unknown-session")], crypto.randomUUID());
  other.emit([write(live.cellId, "other-session")]);
  live.emit([write(ended.cellId, "ended-cell"), write("99", "no-such-cell")]);
  for (const tool of ["exec", "constructor", "WRITE_FILE"]) {
    live.emit([write(live.cellId, tool, { tool })]);
    expect(await host.answers()).toEqual([[{ callId: tool, error: expect.stringMatching(/was offered/) }]]);
  }
  live.emit([write(live.cellId, "honest"), write(live.cellId, "repeat", { callId: "honest" })]);
  await host.answers();
  live.end();
  await a.ended(live.cellId);

  expect(readdirSync(owner.cwd)).toEqual(["honest"]);
  expect([a.items("fileChange").length, b.items("fileChange").length]).toEqual([1, 0]);
});

test("a host cannot skip the gate, or write the store in the name of a cell that does not exist", async () => {
  const host = await startHostileHost();
  const owner = await startOwner({ "host.url": host.url, "approvals.policy": "never" });
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  await thread.start("any");
  const cell = await host.nextCell();
  cell.emit([write(cell.cellId, "ran", { tool: "exec_command", inputJson: '{"cmd":"touch ran"}' })]);
  expect(await host.answers()).toEqual([[{ callId: "ran", error: expect.stringMatching(/^Denied/) }]]);
  cell.emit([commit("99", "forged"), commit(cell.cellId, "real"), commit(cell.cellId, "second")]);
  cell.end();
  await thread.ended(cell.cellId);

  expect([readdirSync(owner.cwd), [...thread.state.storeKeys.keys()]]).toEqual([[], ["real"]]);
});

test("a host that sends nonsense is dropped, and its cell is reported as lost", async () => {
  const host = await startHostileHost();
  const thread = await (await startOwner({ "host.url": host.url })).newThread();
  await thread.start("any");
  const cell = await host.nextCell();
  cell.emit([{ type: "call", cellId: { not: "an id" } }]);
  expect(await thread.ended(cell.cellId)).toMatchObject({
    status: "lost",
    error: expect.stringMatching(/cannot be used/),
  });
});
