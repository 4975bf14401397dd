import { CodeModeError, invalid, parseInput } from "../../../src/base/errors.ts";
import { fromStoreChunk, STREAM_BEAT_S, toStoreChunk } from "../../../src/protocol/host/grpc.ts";
import { LiveHost } from "../../../src/protocol/host/proto/live_pb.ts";
import { describeMismatch, HELLO, Hello } from "../../../src/protocol/host/wire.ts";
import type { Host } from "../../core/host.ts";
import { LIVE_AFTER_MS } from "../../core/watch.ts";
import { textOf } from "./checks.ts";
import { follow, resultOf } from "./codex-service.ts";
import { toOutcomeMessage } from "./outcomes.ts";
import { route, type Route } from "./server.ts";
import type { Sessions } from "./sessions.ts";

/** Our own service, over the same sessions as Codex's. */
export function liveRoutes(host: Host, sessions: Sessions): Route[] {
  const { method } = LiveHost;
  return [
    route(method.greet, (_, reply) => reply.end(host.hello)),
    route(method.openSession, (request, reply) => {
      const client = parseInput(Hello, request.client, "client");
      if (client.protocol !== HELLO.protocol) throw new CodeModeError("conflict", describeMismatch(client, HELLO));
      sessions.open(
        {},
        reply,
        (event) => reply.send({ event: { case: "session", value: { event } } }),
        (executionId, chunk) =>
          reply.send({ event: { case: "commit", value: { executionId, chunk: toStoreChunk(chunk) } } }),
      );
      reply.beatEvery(request.heartbeatIntervalMs, {
        event: { case: "session", value: { event: { case: "heartbeat", value: {} } } },
      });
    }),
    route(method.restore, (request, reply) => {
      sessions.find(request).restore(fromStoreChunk(request.chunk));
      reply.end({});
    }),
    route(method.watch, ({ request }, reply) => {
      if (!request.case) throw invalid("A watch needs an execute or a wait.");
      const session = sessions.find(request.value);
      const observation =
        request.case === "execute"
          ? session.execute(request.value, LIVE_AFTER_MS)
          : session.wait(request.value, LIVE_AFTER_MS);
      if (!observation) return reply.end({ event: { case: "missing", value: {} } });

      const { cellId } = observation;
      if (request.case === "execute") {
        reply.send({ event: { case: "started", value: { executionId: request.value.executionId, cellId } } });
      }
      reply.beatEvery(STREAM_BEAT_S * 1000, {});
      follow(observation, reply, (outcome) =>
        reply.end({
          event: { case: "outcome", value: toOutcomeMessage(cellId, outcome, reply.elapsedNs) },
          byCell: outcome.state === "yielded" && outcome.byCell,
          notifications: session.notifications,
        }),
      );
    }),
    route(method.completeToolCalls, ({ answers }, reply) => {
      for (const answer of answers) sessions.find(answer).answer(answer.invocationId, resultOf(answer, textOf));
      reply.end({});
    }),
  ];
}
