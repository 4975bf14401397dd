// Clients that send too much, read too little or open too many connections.
import http2 from "node:http2";
import { create, toBinary } from "@bufbuild/protobuf";
import { expect, onTestFinished, test } from "vitest";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { HOST_LIMITS } from "../../../src/protocol/host/limits.ts";
import { ExecuteRequestSchema } from "../../../src/protocol/host/proto/codex_pb.ts";
import { answerFrom, connectTo } from "../../cells/wires/support.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { channelTo, openCodexSession, rawCall } from "./grpc-client.ts";
import { closed, dial, rawClient } from "./sockets.ts";

test("requests that never finish arriving are bounded, and hold up no other connection", async () => {
  await using host = await startRemoteHost("grpc");
  const channel = channelTo(host.port);
  onTestFinished(() => channel.close());
  const { run } = await openCodexSession(channel);
  const connection = http2.connect(host.url, { maxSessionMemory: 2048 }).on("error", () => {});
  onTestFinished(() => connection.destroy());
  const part = Buffer.alloc(60 << 20);
  const calls = Array.from({ length: 9 }, () => rawCall(connection, "Execute"));
  for (const { stream } of calls) stream.write(part);
  expect(await Promise.race(calls.map(({ status }) => status))).toBe(STATUS.resourceExhausted);
  expect((await run("text(1)")).texts).toEqual(["1"]);
});

test("a gRPC connection that asks for output and reads none is dropped alone", { timeout: 120_000 }, async () => {
  await using host = await startRemoteHost("grpc");
  const channel = channelTo(host.port);
  onTestFinished(() => channel.close());
  const { sessionId, run, events } = await openCodexSession(channel);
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

test("a WebSocket client that reads none of its answers is dropped", { timeout: 120_000 }, async () => {
  await using host = await startRemoteHost("ws", { heartbeat: { intervalMs: 60_000, timeoutMs: 120_000 } });
  const { socket } = await rawClient(host.url);
  socket.pause();
  // An answer repeats its request's id, which is the quickest way to a large one.
  const request = Buffer.from(JSON.stringify({ jsonrpc: "2.0", id: "x".repeat(30e6), method: "session/open" }));
  let sent = 0;
  while (!(await new Promise((written) => socket.send(request, written)))) sent += request.length;
  expect(sent).toBeGreaterThan(HOST_LIMITS.peerBacklogBytes);
  expect(await answerFrom(host.url)).toEqual(["42"]);
});

test("a full host turns new connections away, until those that never spoke are closed", async () => {
  await using host = await startRemoteHost("grpc", { heartbeat: { intervalMs: 100, timeoutMs: 4000 } });
  await using bystander = await connectTo(host.url);
  const idlers = Array.from({ length: HOST_LIMITS.hostConnections }, () => dial(host.port));
  const closings = idlers.map(closed);
  await Promise.race(closings);
  await expect(connectTo(host.url)).rejects.toMatchObject({ code: "host_lost" });
  expect(await (await bystander.open()).texts("text(1)")).toEqual(["1"]);
  await Promise.all(closings);
  expect(await answerFrom(host.url)).toEqual(["42"]);
});
