import type { MessageInitShape } from "@bufbuild/protobuf";
import { fromStoreChunk, toStoreChunk } from "../../protocol/host/grpc.ts";
import type { Heartbeat } from "../../protocol/host/network.ts";
import type { WatchRequestSchema } from "../../protocol/host/proto/live_pb.ts";
import { HELLO } from "../../protocol/host/wire.ts";
import type { GrpcChannel } from "./grpc-channel.ts";
import { type GrpcService, toCompletion, type Watched } from "./grpc-service.ts";

/** For our own host, through its second service. */
export function liveService(channel: GrpcChannel, heartbeat: Heartbeat): GrpcService {
  const { live } = channel;

  async function watch(
    request: MessageInitShape<typeof WatchRequestSchema>["request"],
    started?: (hostCellId: string) => void,
  ): Promise<Watched | undefined> {
    let watched: Watched | undefined;
    await channel.stream(live.watch, { request }, ({ event, byCell, notifications }) => {
      if (event.case === "started") started?.(event.value.cellId);
      if (event.case === "outcome") watched = { outcome: event.value, byCell, notifications };
    });
    return watched;
  }

  return {
    openSession: (listener) =>
      channel.stream(live.openSession, { client: HELLO, heartbeatIntervalMs: heartbeat.intervalMs }, ({ event }) => {
        if (event.case === "session") listener.event(event.value.event);
        if (event.case === "commit") listener.commit(event.value.executionId, fromStoreChunk(event.value.chunk));
      }),
    execute: (value, started) => watch({ case: "execute", value }, started),
    wait: (value) => watch({ case: "wait", value }),
    answer: (sessionId, answers) =>
      channel.unary(live.completeToolCalls, { answers: answers.map((answer) => toCompletion(sessionId, answer)) }),
    restore: (sessionId, chunk) => channel.unary(live.restore, { sessionId, chunk: toStoreChunk(chunk) }),
  };
}
