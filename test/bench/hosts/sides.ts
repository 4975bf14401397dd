// The hosts that are compared, each behind one of two clients.
import assert from "node:assert/strict";
import { provideCodex } from "../../../scripts/codex.ts";
import type { HostConnection } from "../../../src/cells/host.ts";
import { connectTo } from "../../cells/wires/support.ts";
import { openSession, startHost } from "../../host/harness.ts";
import { type RemoteHostOptions, startRemoteHost } from "../../support/remote-host.ts";
import { BareClient } from "./bare-client.ts";

export type Tools = Record<string, (input: any) => unknown>;

export interface BenchSession {
  /** The text of a cell that must succeed. */
  texts(source: string): Promise<string[]>;
  /** Starts a cell that yields, and gives the function that terminates it and takes its last outcome. */
  leaveRunning(source: string): Promise<() => Promise<void>>;
  close(): Promise<unknown>;
}

export interface BenchHost extends AsyncDisposable {
  pid: number;
  open(tools?: Tools): Promise<BenchSession>;
}

export type StartSide = () => Promise<BenchHost>;

export const describeTool = (name: string) => `${name}. ${"It reads one record and returns its fields. ".repeat(6)}`;

function throughRealClient(host: { pid: number; connection: HostConnection } & AsyncDisposable): BenchHost {
  return {
    pid: host.pid,
    async open(tools) {
      const { wire, start, texts } = await openSession(host.connection, tools, describeTool);
      async function leaveRunning(source: string) {
        const { cellId, first } = start(source);
        await first;
        const last = wire.wait(cellId);
        return async () => {
          const [, { state }] = await Promise.all([wire.terminate(cellId), last]);
          assert.equal(state, "terminated");
        };
      }
      return { texts, leaveRunning, close: () => wire.shutdown() };
    },
    async [Symbol.asyncDispose]() {
      await host.connection.close();
      await host[Symbol.asyncDispose]();
    },
  };
}

async function throughBareClient(options?: RemoteHostOptions): Promise<BenchHost> {
  const host = await startRemoteHost("grpc", options);
  const client = new BareClient(host.url, describeTool);
  return {
    pid: host.pid,
    open: (tools) => client.open(tools),
    [Symbol.asyncDispose]: () => (client.close(), host.kill()),
  };
}

const binary = provideCodex().host;

export const ours: StartSide = async () => throughRealClient(await startHost());
export const oursBare: StartSide = () => throughBareClient();
export const codexBare: StartSide = () => throughBareClient({ binary });
export const codex: StartSide = async () => {
  const host = await startRemoteHost("grpc", { binary });
  return throughRealClient({ ...host, connection: await connectTo(host.url) });
};

export async function check(session: BenchSession, source: string, expected: unknown) {
  assert.deepEqual(await session.texts(source), [String(expected)]);
}

let serial = 1_000_000;

/** Runs `text(EXPRESSION + N)` with a new N, so that no host sees the same source twice. */
export function checkAnew(session: BenchSession, expression = "1", value: any = 1, before = "") {
  return check(session, `${before}text(${expression} + ${++serial})`, value + serial);
}
