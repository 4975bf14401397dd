import { spawn } from "node:child_process";
import { describe } from "vitest";
import { anyHostContract, ownHostContract, type StartHost } from "../cells/wires/contract.ts";
import { MemoryHost } from "./memory-host.ts";

const start: StartHost = async () => {
  const host = new MemoryHost();
  const connection = await host.connect();
  return {
    connection,
    /** The contract makes a host die by killing its process, so an idle one stands in for it. */
    get pid() {
      return spawn("cat").once("exit", () => host.lose()).pid!;
    },
    [Symbol.asyncDispose]: () => connection.close(),
  };
};

describe("the in-memory host, as any host", () => {
  anyHostContract(start);
});

describe("the in-memory host, as our own", () => {
  ownHostContract(start);
});
