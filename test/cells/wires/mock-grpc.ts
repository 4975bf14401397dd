import net from "node:net";
import { Budget } from "../../../host/core/budget.ts";
import { grpcServer } from "../../../host/wires/grpc/server.ts";
import type { Route } from "../../../host/wires/grpc/server.ts";
import { listen } from "./support.ts";

export { route } from "../../../host/wires/grpc/server.ts";

/** A gRPC server on loopback that has only the routes given. */
export function mockGrpcHost(routes: Route[]) {
  const peer = { backlog: new Budget(Infinity), admit() {}, drop() {} };
  return listen(net.createServer(grpcServer(routes, { check: () => undefined, peerOf: () => peer })));
}
