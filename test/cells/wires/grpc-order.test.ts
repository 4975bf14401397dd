// gRPC's streams have no order between them. Here a scripted host sends each thing at the worst moment.
import { expect, test } from "vitest";
import { StatusError } from "../../../host/wires/grpc/checks.ts";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { CodeModeHost } from "../../../src/protocol/host/proto/codex_pb.ts";
import { mockGrpcHost, route } from "./mock-grpc.ts";
import { connectTo } from "./support.ts";

async function scriptedHost() {
  const { method } = CodeModeHost;
  const streams: Record<string, any> = {};
  const executed = Promise.withResolvers<any>();
  const [answered, ran] = [[] as string[], [] as unknown[]];
  const server = await mockGrpcHost([
    route(method.closeSession, (_, reply) => reply.fail(new StatusError(STATUS.notFound, "No such session."))),
    route(method.openSession, (_, reply) =>
      (streams.session = reply).send({ event: { case: "opened", value: { sessionId: "s" } } }),
    ),
    route(method.subscribeToToolCalls, (_, reply) => (streams.calls = reply).begin()),
    route(method.execute, (_, reply) => executed.resolve(reply)),
    route(method.completeToolCall, ({ invocationId }, reply) => (answered.push(invocationId), reply.end({}))),
  ]);
  const connection = await connectTo(`grpc://127.0.0.1:${server.port}`);
  const session = await connection.open({ ask: (_, call) => ran.push(call.callId) });
  const cell = session.start("");
  // Not every scenario takes the cell to its end.
  cell.first.catch(() => {});
  const execute = await executed.promise;
  return {
    server,
    connection,
    session,
    cell,
    execute,
    streams,
    answered,
    ran,
    call: (invocationId: string, more = {}) =>
      streams.calls.send({ sessionId: "s", executionId: "1", invocationId, toolName: { name: "ask" }, ...more }),
    event: (kind: string, value: object) => streams.session.send({ event: { case: kind, value } }),
    complete: (contentItems: object[] = []) =>
      execute.end({ event: { case: "outcome", value: { contentItems, state: { case: "completed", value: {} } } } }),
    [Symbol.dispose]: server[Symbol.dispose],
  };
}

test("a call that comes before `started` is run, and one for another session or cell is not", async () => {
  using host = await scriptedHost();
  host.call("foreign", { sessionId: "other" });
  host.call("stray", { executionId: "7" });
  host.call("early");
  await expect.poll(() => host.answered).toEqual(["early"]);
  expect(host.ran).toEqual(["early"]);
});

test("a last outcome is held until the session stream has brought the cell's notifications", async () => {
  using host = await scriptedHost();
  const heardByThen = host.cell.first.then(() => [...host.session.notifications]);
  host.complete();
  host.call("after-outcome");
  await expect.poll(() => host.answered).toHaveLength(1);
  host.event("notification", { executionId: "1", text: "late" });
  host.event("cellClosed", { executionId: "1" });
  expect(await heardByThen).toEqual(["late"]);
});

test("a cell whose outcome came but whose closing did not is lost with the link, which is not made again", async () => {
  using host = await scriptedHost();
  host.complete();
  host.call("after-outcome");
  await expect.poll(() => host.answered).toHaveLength(1);
  host.server.cut();
  await expect(host.cell.first).rejects.toMatchObject({ code: "host_lost" });
  await expect(host.connection.open()).rejects.toMatchObject({ code: "host_lost" });
  expect(host.server.sockets).toHaveLength(1);
});

type Host = Awaited<ReturnType<typeof scriptedHost>>;
test.each<[string, (host: Host) => void]>([
  ["ends the session stream", (host) => host.streams.session.end()],
  ["ends the subscription", (host) => host.streams.calls.end()],
  ["forgets the session", (host) => host.execute.fail(new StatusError(STATUS.notFound, "No such session."))],
  ["gives no outcome", (host) => host.execute.end()],
  ["sends a call with no id", (host) => host.call("")],
  ["sends an image to fetch", (host) => host.complete([{ item: { case: "image", value: { imageUrl: "file:///a" } } }])],
])("a host that %s loses its link", async (_, misbehave) => {
  using host = await scriptedHost();
  misbehave(host);
  await expect(host.cell.first).rejects.toMatchObject({ code: "host_lost" });
  expect(host.session.losses).toEqual([await host.connection.ended]);
});
