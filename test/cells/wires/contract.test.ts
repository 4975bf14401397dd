import { describe } from "vitest";
import { startHost } from "../../host/harness.ts";
import { anyHostContract, largeCallsContract, largeStoreContract, ownHostContract } from "./contract.ts";
import { onPort } from "./hosts.ts";

describe.each([
  ["stdio", () => startHost()],
  ["WebSocket", onPort("ws")],
  ["gRPC", onPort("grpc")],
])("our host over %s", (_, start) => {
  describe("as any host", () => {
    anyHostContract(start);
  });
  describe("as our own", () => {
    ownHostContract(start);
  });
});

// `contract.stress.ts` has the same on the remote wires.
describe("our host over stdio, at large sizes", () => {
  largeCallsContract(startHost);
  largeStoreContract(startHost);
});
