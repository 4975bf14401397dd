// Codex's service, as a client other than ours would use it.
import http2 from "node:http2";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { VERSION } from "../../../src/base/version.ts";
import type { GrpcChannel } from "../../../src/cells/wires/grpc-channel.ts";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { Truncation } from "../../../src/protocol/host/proto/codex_pb.ts";
import { relayTo } from "../../cells/wires/support.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { IDLE } from "../harness.ts";
import { channelTo, openCodexSession, rawCall } from "./grpc-client.ts";

const tool = (name: string, more = {}) => ({ name, toolName: { name }, kind: 1 as const, ...more });

let host: Awaited<ReturnType<typeof startRemoteHost>>;
let channel: GrpcChannel;
beforeAll(async () => {
  host = await startRemoteHost("grpc", { heartbeat: { intervalMs: 100, timeoutMs: 3000 } });
  channel = channelTo(host.port);
});
afterAll(() => (channel.close(), host.kill()));

const open = (request?: object, streamChannel?: GrpcChannel) => openCodexSession(channel, request, streamChannel);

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
