import { subscribe } from "node:diagnostics_channel";
import type { Http2Session, ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { fromBinary } from "@bufbuild/protobuf";
import type { DescMessage, DescMethod, MessageShape } from "@bufbuild/protobuf";
import { Server, ServerCredentials, ServerInterceptingCall } from "@grpc/grpc-js";
import type { ServerInterceptingCallInterface, ServerInterceptor } from "@grpc/grpc-js";
import { FLOW_WINDOW_BYTES, GRPC_OPTIONS } from "../../../src/protocol/host-grpc-options.ts";
import { STATUS } from "../../../src/protocol/host-grpc.ts";
import { HOST_LIMITS } from "../../../src/protocol/host-limits.ts";
import type { AccessCheck } from "../access.ts";
import { Reply, StatusError } from "./reply.ts";
import type { Peer } from "./reply.ts";

export interface Route {
  method: DescMethod;
  /** What it throws becomes the status. */
  serve(request: Buffer, reply: Reply<DescMessage>): void;
}

export function route<Input extends DescMessage, Output extends DescMessage>(
  method: Omit<DescMethod, "input" | "output"> & { input: Input; output: Output },
  serve: (request: MessageShape<Input>, reply: Reply<Output>) => void,
): Route {
  return { method, serve: (request, reply) => serve(decode(method.input, request), reply as Reply<Output>) };
}

function decode<Schema extends DescMessage>(schema: Schema, bytes: Uint8Array): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes, { readUnknownFields: false });
  } catch {
    throw new StatusError(STATUS.invalidArgument, `The request is not a valid ${schema.name}.`);
  }
}

export interface ServerOptions {
  check: AccessCheck;
  /** Undefined for a connection that has closed. */
  peerOf(call: ServerInterceptingCallInterface): Peer | undefined;
  pingIntervalMs?: number;
}

/** A gRPC server with no port of its own. Gives the function that hands it a connection. */
export function grpcServer(routes: Route[], options: ServerOptions): (connection: Duplex) => void {
  const byPath = new Map(routes.map((each) => [`/${each.method.parent.typeName}/${each.method.name}`, each]));
  // Calls are served at the interceptor's level and never passed on. A handler would read a whole request before its
  // token could be checked, and would spend a turn of the event loop on each message and on the status.
  const intercept: ServerInterceptor = ({ path }, call) =>
    new ServerInterceptingCall(call, { start: () => serve(call, byPath.get(path), options) });
  const server = new Server({
    ...GRPC_OPTIONS,
    "grpc.max_concurrent_streams": HOST_LIMITS.peerRequests,
    // grpc-js only pings. Whether the peer is dead is judged by its bytes, since an answer may wait behind a message.
    "grpc.keepalive_time_ms": options.pingIntervalMs ?? -1,
    "grpc.keepalive_timeout_ms": 2 ** 31 - 1,
    interceptors: [intercept],
  });
  const asIs = (bytes: Buffer): Buffer => bytes;
  for (const path of byPath.keys()) server.register(path, () => {}, asIs, asIs, "unary");
  widenFlowWindows();
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  return (connection) => injector.injectConnection(connection);
}

function serve(call: ServerInterceptingCallInterface, route: Route | undefined, options: ServerOptions): void {
  const peer = options.peerOf(call);
  if (!route || !peer) return call.sendStatus({ code: STATUS.internal, details: "The connection is closing." });
  const reply = new Reply(call, route.method.output, peer);
  let request: Buffer | undefined;
  const malformed = (): StatusError => new StatusError(STATUS.invalidArgument, "Send exactly one request message.");
  call.start({
    onReceiveMetadata(metadata) {
      const refusal = options.check(metadata.get("origin").length > 0, metadata.get("authorization")[0]?.toString());
      if (refusal) {
        const status = refusal.status === 401 ? STATUS.unauthenticated : STATUS.permissionDenied;
        return reply.fail(new StatusError(status, refusal.message));
      }
      peer.admit();
      call.startRead();
    },
    onReceiveMessage(message: Buffer) {
      if (request) return reply.fail(malformed());
      request = message;
      call.startRead();
    },
    onReceiveHalfClose() {
      try {
        if (!request) throw malformed();
        if (reply.open) route.serve(request, reply);
      } catch (error) {
        reply.fail(error);
      }
      request = undefined;
    },
    onCancel: () => reply.closed(),
  });
}

/** grpc-js has this option for clients only, and does not show its server's HTTP/2 sessions. Node does. */
function widenFlowWindows(): void {
  const widened = new WeakSet<Http2Session>();
  subscribe("http2.server.stream.created", (message) => {
    const { session } = (message as { stream: ServerHttp2Stream }).stream;
    if (!session || session.destroyed || widened.has(session)) return;
    widened.add(session);
    session.settings({ initialWindowSize: FLOW_WINDOW_BYTES });
    session.setLocalWindowSize(FLOW_WINDOW_BYTES);
  });
}
