// Codex's service, as a client other than ours would use it.
import http2 from "node:http2";
import { create, toBinary } from "@bufbuild/protobuf";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { VERSION } from "../../../src/base/version.ts";
import { GrpcChannel } from "../../../src/cells/wires/grpc-channel.ts";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { ExecuteRequestSchema, Truncation } from "../../../src/protocol/host/proto/codex_pb.ts";
import { relayTo } from "../../cells/wires/support.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { IDLE } from "../harness.ts";

const channelTo = (port: number) =>
  new GrpcChannel({
    authority: `127.0.0.1:${port}`,
    encrypted: false,
    token: undefined,
    adopt: async (socket) => socket,
  });
const tool = (name: string, more = {}) => ({ name, toolName: { name }, kind: 1 as const, ...more });

let host: Awaited<ReturnType<typeof startRemoteHost>>;
let channel: GrpcChannel;
beforeAll(async () => {
  host = await startRemoteHost("grpc", { heartbeat: { intervalMs: 100, timeoutMs: 3000 } });
  channel = channelTo(host.port);
});
afterAll(() => (channel.close(), host.kill()));

/** The session stream is on `streamChannel`, and every other call on the shared one. */
async function open(request = {}, streamChannel = channel) {
  const events: any[] = [];
  const opened = Promise.withResolvers<any>();
  streamChannel
    .stream(channel.codex.openSession, request, ({ event }) => (events.push(event), opened.resolve(event.value)))
    .catch(opened.reject);
  const { sessionId } = await opened.promise;
  async function run(source: string, more = {}, started = () => {}) {
    let outcome: any;
    const execute = { sessionId, executionId: crypto.randomUUID(), toolCallId: "call", source, yieldTimeMs: 60_000n };
    await channel.stream(channel.codex.execute, { ...execute, ...more }, ({ event }) =>
      event.case === "started" ? started() : (outcome = event.value),
    );
    return {
      state: outcome.state.case,
      error: outcome.state.value.errorText,
      texts: outcome.contentItems.map(({ item }) => item.value.text),
    };
  }
  return { sessionId, events, run };
}

test("server truncation fits text to the budget, with the error at its end", async () => {
  const { run } = await open({ outputTruncation: Truncation.SERVER });
  expect((await run('text("a"); text("b")')).texts).toEqual(["a", "b"]);
  const { texts } = await run('text("head" + " word".repeat(5000)); throw "broken"', { maxOutputTokens: 200n });
  expect(texts).toEqual([expect.stringMatching(/^Warning: truncated[^]*head word[^]{0,900}Script error:\n.*broken/)]);
});

test("a catalog that is sent with each cell may stay, grow, shrink or change", async () => {
  const { run } = await open();
  for (const names of ["a,b", "a,b", "a,b,c", "a,b,c", "a", "b", "", "b"]) {
    const enabledTools = names.match(/\w/g)?.map((name) => tool(name));
    expect((await run("text(Object.keys(tools).join())", { enabledTools })).texts).toEqual([names]);
  }
});

test("the highest catalog revision is kept, and cannot be changed", async () => {
  const { run } = await open();
  const names = (catalogRevision: bigint, ...tools: string[]) =>
    run("text(ALL_TOOLS.map((tool) => tool.signature).join())", {
      catalogRevision,
      enabledTools: tools.map((name) => tool(name, { signature: `${name}()` })),
    }).then(
      ({ texts }) => texts[0],
      ({ code }) => code,
    );
  expect([await names(2n, "b"), await names(1n, "a"), await names(2n), await names(2n, "b")]).toEqual([
    "b()",
    "a()",
    "b()",
    "b()",
  ]);
  expect([await names(0n, "a"), await names(1n), await names(2n, "c")]).toEqual(
    Array(3).fill(STATUS.failedPrecondition),
  );
});

test("a call budget holds further calls back, and 0 is refused", async () => {
  await expect(open({ maxPendingDelegateCalls: 0 })).rejects.toMatchObject({ code: STATUS.invalidArgument });
  const { sessionId, run, events } = await open({ maxPendingDelegateCalls: 2 });
  await new Promise<void>(
    (began) => void channel.stream(channel.codex.subscribeToToolCalls, { sessionId }, () => {}, began).catch(() => {}),
  );
  await run("for (let n = 0; n < 5; n++) tools.ask(); await new Promise((r) => setTimeout(r, 50))", {
    enabledTools: [tool("ask")],
  });
  await expect.poll(() => events.at(-1)).toMatchObject({ case: "cellClosed", value: { finalToolCallSequence: 2n } });
});

test.each([32n << 20n, 0n])("a heap limit of %i bytes fails only the cell that passes it", async (maxHeapSizeBytes) => {
  const { run } = await open({ cellExecutionLimits: { maxHeapSizeBytes } });
  const greedy = await run("const kept = []; for (let n = 0; n < 100; n++) kept.push(new Array(250_000).fill(n))");
  expect([greedy.error, (await run("text(1)")).texts]).toEqual([expect.stringContaining("memory limit"), ["1"]]);
});

test("heartbeats come when asked for", async () => {
  const { events } = await open({ heartbeatIntervalS: 1 });
  await expect.poll(() => events[1]?.case, { timeout: 10_000 }).toBe("heartbeat");
});

test.each(["cut", "stall"] as const)(
  "a %s of the session stream's link closes the session and its cells",
  async (fault) => {
    using relay = await relayTo(host.port);
    const { run } = await open({}, channelTo(relay.port));
    expect(await run(IDLE, {}, relay[fault])).toMatchObject({ state: "terminated" });
    await expect(run("")).rejects.toMatchObject({ code: STATUS.notFound });
  },
);

test("a client of another protocol gets no live session, and is told both versions", async () => {
  const opening = channel.stream(channel.live.openSession, { client: { protocol: 99, version: "9.9.9" } }, () => {});
  await expect(opening).rejects.toThrow(new RegExp(`9\\.9\\.9.*${VERSION}`));
});

test("a request past the size limit fails alone", async () => {
  const { run } = await open();
  await expect(run(" ".repeat(66 << 20))).rejects.toMatchObject({ code: STATUS.resourceExhausted });
  expect((await run("text(1)")).texts).toEqual(["1"]);
});

/** A request as raw bytes, on a connection of its own making. `status` comes with the answer's headers. */
function rawCall(connection: http2.ClientHttp2Session, method: string) {
  const path = `/codex.code_mode.v1.CodeModeHost/${method}`;
  const stream = connection.request({ ":method": "POST", ":path": path, "content-type": "application/grpc" });
  const status = new Promise((resolve) => stream.on("response", (headers) => resolve(Number(headers["grpc-status"]))));
  return { stream: stream.on("error", () => {}), status };
}

test.each([
  ["no message", [], STATUS.invalidArgument],
  ["half a prefix", [0, 0], STATUS.invalidArgument],
  ["a message cut short", [0, 0, 0, 0, 9, 10], STATUS.invalidArgument],
  ["two messages", Array(10).fill(0), STATUS.invalidArgument],
  ["a compressed message", [1, 0, 0, 0, 0], STATUS.unimplemented],
])("a request with %s is refused", async (_, bytes, refusal) => {
  const connection = http2.connect(host.url);
  onTestFinished(() => connection.destroy());
  const { stream, status } = rawCall(connection, "OpenSession");
  stream.end(Buffer.from(bytes));
  expect(await status).toBe(refusal);
});

test("requests that never finish arriving are bounded, and hold up no other connection", async () => {
  const { run } = await open();
  const connection = http2.connect(host.url, { maxSessionMemory: 2048 });
  onTestFinished(() => connection.destroy());
  const part = Buffer.alloc(60 << 20);
  const calls = Array.from({ length: 9 }, () => rawCall(connection, "Execute"));
  for (const { stream } of calls) stream.write(part);
  expect(await Promise.race(calls.map(({ status }) => status))).toBe(STATUS.resourceExhausted);
  expect((await run("text(1)")).texts).toEqual(["1"]);
});

test("a connection that asks for output and reads none is dropped alone", { timeout: 120_000 }, async () => {
  const { sessionId, run, events } = await open();
  const deaf = http2.connect(host.url).on("error", () => {});
  let cells = 0;
  for (; !deaf.destroyed; cells++) {
    const request = { sessionId, executionId: `deaf-${cells}`, toolCallId: "call", source: 'text("x".repeat(30e6))' };
    const message = toBinary(ExecuteRequestSchema, create(ExecuteRequestSchema, request));
    rawCall(deaf, "Execute").stream.end(Buffer.from([0, 0, 0, 0, message.length, ...message]));
    await expect.poll(() => deaf.destroyed || events.length > cells + 1, { timeout: 30_000 }).toBe(true);
  }
  expect([cells > 17, (await run("text(1)")).texts]).toEqual([true, ["1"]]);
});
