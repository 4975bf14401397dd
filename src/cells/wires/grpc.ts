import { randomUUID } from "node:crypto";
import { abortable } from "../../base/abortable.ts";
import { CodeModeError, messageOf, parseInput } from "../../base/errors.ts";
import { STATUS } from "../../protocol/host/grpc.ts";
import { describeMismatch, HELLO, Hello } from "../../protocol/host/wire.ts";
import type { HostConnection } from "../host.ts";
import { codexService } from "./grpc-codex.ts";
import { GrpcLink, statusOf } from "./grpc-link.ts";
import { liveService } from "./grpc-live.ts";
import { openGrpcSession } from "./grpc-session.ts";
import { type Destination, notAHost, tokenRefused, unreachable } from "./network.ts";

export async function connectGrpc(to: Destination, signal: AbortSignal): Promise<HostConnection> {
  const link = new GrpcLink((await import("./grpc-channel.ts")).GrpcChannel, to);
  try {
    const ours = await abortable(greet(link), signal);
    const service = (ours ? liveService : codexService)(link.channel, to.heartbeat);
    return {
      reportsStore: ours,
      ended: link.ended.promise,
      draining: link.draining.promise,
      openSession: (listener) => openGrpcSession(link, service, listener),
      close: async () => void link.end("it was closed"),
    };
  } catch (error) {
    link.end("the handshake did not finish");
    throw link.tlsError ?? explainHandshake(error, to);
  }
}

/** Whether the host has our own service. Rejects if it has neither that nor Codex's. */
async function greet(link: GrpcLink): Promise<boolean> {
  const { channel } = link;
  const unless = (status: number) => (error: unknown) => {
    if (statusOf(error)?.code !== status) throw error;
  };
  const answer = await link.greet().catch(unless(STATUS.unimplemented));
  if (!answer) {
    await channel.unary(channel.codex.closeSession, { sessionId: randomUUID() }).catch(unless(STATUS.notFound));
    return false;
  }
  const host = parseInput(Hello, answer, "greeting");
  if (host.protocol !== HELLO.protocol) throw new CodeModeError("host_unavailable", describeMismatch(HELLO, host));
  return true;
}

function explainHandshake(error: unknown, to: Destination): unknown {
  const status = statusOf(error);
  if (!status) return error instanceof CodeModeError ? error : unreachable(messageOf(error));
  const { code, details } = status;
  if (code === STATUS.unauthenticated || code === STATUS.permissionDenied) return tokenRefused(to);
  if (code === STATUS.unimplemented) return notAHost("it has no such gRPC service");
  // grpc-js gives these no status of their own.
  const evidence = /Protocol error|HTTP status code [1-4]\d\d(?<!408|429)|Response message parsing error/i.exec(
    details,
  );
  if (evidence) return notAHost(evidence[0]);
  return unreachable(`It could not be reached (${/\bE[A-Z_]{4,}\b/.exec(details)?.[0] ?? details})`);
}
