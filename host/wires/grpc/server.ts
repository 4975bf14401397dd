import { performServerHandshake } from "node:http2";
import type { IncomingHttpHeaders, ServerHttp2Session, ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { type DescMessage, type DescMethod, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import type { AccessCheck } from "../../../src/base/listen.ts";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { FLOW_WINDOW_BYTES, HOST_LIMITS } from "../../../src/protocol/host/limits.ts";
import { Budget } from "../../core/budget.ts";
import { StatusError } from "./checks.ts";
import { readRequest } from "./frames.ts";
import { Reply } from "./reply.ts";

export interface Route {
  method: DescMethod;
  /** What it throws becomes the status. */
  serve(request: Buffer, reply: Reply<DescMessage>): void;
}

export function route<Input extends DescMessage, Output extends DescMessage>(
  method: Omit<DescMethod, "input" | "output"> & { input: Input; output: Output },
  serve: (request: MessageShape<Input>, reply: Reply<Output>) => void,
): Route {
  function read(bytes: Buffer): MessageShape<Input> {
    try {
      return fromBinary(method.input, bytes, { readUnknownFields: false });
    } catch {
      throw new StatusError(STATUS.invalidArgument, `The request is not a valid ${method.input.name}.`);
    }
  }
  return { method, serve: (request, reply) => serve(read(request), reply as Reply<Output>) };
}

const SESSION_OPTIONS = {
  settings: { initialWindowSize: FLOW_WINDOW_BYTES, maxConcurrentStreams: HOST_LIMITS.peerRequests },
  // Our own budgets bound a connection. Node's would refuse every new request while one large reply is on its way.
  maxSessionMemory: 2 ** 31,
};

/**
 * Serves gRPC directly on Node's HTTP/2, because grpc-js cannot bound the memory of requests that are still arriving.
 * Returns a function that serves one connection, and calls `admit` for each of its requests that passes `check`.
 */
export function grpcServer(
  routes: Route[],
  check: AccessCheck,
): (connection: Duplex, admit: () => void) => ServerHttp2Session {
  const byPath = new Map(routes.map((each) => [`/${each.method.parent.typeName}/${each.method.name}`, each]));
  const hostArriving = new Budget(HOST_LIMITS.hostArrivingBytes);

  function find({ ":path": path = "", origin, authorization }: IncomingHttpHeaders): Route | StatusError {
    const refusal = check(origin !== undefined, authorization);
    if (!refusal) return byPath.get(path) ?? new StatusError(STATUS.unimplemented, `There is no method ${path}.`);
    return new StatusError(refusal.status === 401 ? STATUS.unauthenticated : STATUS.permissionDenied, refusal.message);
  }

  return (connection, admit) => {
    const drop = (): void => void connection.destroy();
    const client = { backlog: new Budget(HOST_LIMITS.peerBacklogBytes), drop };
    const arriving = new Budget(HOST_LIMITS.peerArrivingBytes, hostArriving);
    const session = performServerHandshake(connection, SESSION_OPTIONS).on("error", drop);
    session.setLocalWindowSize(FLOW_WINDOW_BYTES);

    return session.on("stream", (stream: ServerHttp2Stream, headers) => {
      // A broken stream also closes, which is what its reply listens for.
      stream.on("error", () => {});
      if (!headers["content-type"]?.startsWith("application/grpc")) {
        return stream.respond({ ":status": 415 }, { endStream: true });
      }
      const found = find(headers);
      if (found instanceof StatusError) return Reply.refuse(stream, found);
      admit();
      const reply = new Reply(stream, found.method.output, client);
      readRequest(
        stream,
        arriving,
        (request) => reply.open && found.serve(request, reply),
        (error) => reply.fail(error),
      );
    });
  };
}
