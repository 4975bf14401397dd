import net from "node:net";
import { grpcServer } from "../../../host/wires/grpc/server.ts";
import type { Route } from "../../../host/wires/grpc/server.ts";
import { listen } from "./support.ts";

export { route } from "../../../host/wires/grpc/server.ts";

/** A gRPC server on loopback that has only the routes given. */
export function mockGrpcHost(routes: Route[]) {
  const serve = grpcServer(routes, () => undefined);
  return listen(net.createServer((socket) => serve(socket, () => {})));
}
