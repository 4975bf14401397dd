import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { MAX_SIZE } from "../tools/limits.ts";
import type { ServerChannel } from "./connection.ts";
import { NotDelivered } from "./faults.ts";
import { OpenRequests } from "./open-requests.ts";
import type { ServerProcess, StartProcess } from "./process.ts";
import { StdoutReader } from "./stdout-reader.ts";

const KEPT_STDERR = 16_384;

/** A channel to a process, which starts when the SDK connects. */
export function stdioChannel(startProcess: StartProcess): ServerChannel {
  let stderr = "";
  let exitReason: string | undefined;
  let starting: Promise<ServerProcess> | undefined;
  let running: ServerProcess | undefined;
  let closed: Promise<void> | undefined;

  async function stop(): Promise<void> {
    await (await starting?.catch(() => undefined))?.stop();
    reader.endLine();
    transport.onclose?.();
  }
  const close = (): Promise<void> => (closed ??= stop());
  function ended(reason: string | undefined): void {
    exitReason ??= reason;
    void close();
  }

  async function start(): Promise<void> {
    if (closed) return;
    running = await (starting = startProcess({
      stdout: (text) => reader.push(text),
      stderr: (text) => void (stderr = (stderr + text).slice(-KEPT_STDERR)),
      ended,
    }));
  }

  async function send(message: JSONRPCMessage): Promise<void> {
    // One that ends at once has closed before its first request, and how it ended says more than that.
    if (closed) throw await closed.then(() => new NotDelivered(exitReason ?? "Its process has ended."));
    reader.sent(message);
    running?.write(`${JSON.stringify(message)}\n`);
  }

  const transport: Transport = { start, send, close };
  const requests = OpenRequests.track(transport);
  const reader = new StdoutReader({
    message: (message) => transport.onmessage?.(message),
    garbled: (id) => requests.garbled(id),
    tooLong: () => ended(`a message was larger than ${MAX_SIZE}`),
  });
  return { transport, exitReason: () => exitReason, stderrTail: () => stderr };
}
