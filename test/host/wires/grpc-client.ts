// Calls Codex's service as a client other than ours would.
import type http2 from "node:http2";
import { GrpcChannel } from "../../../src/cells/wires/grpc-channel.ts";

export const channelTo = (port: number) =>
  new GrpcChannel({
    authority: `127.0.0.1:${port}`,
    encrypted: false,
    token: undefined,
    adopt: async (socket) => socket,
  });

/** The session stream is on `streamChannel`, and every other call on `channel`. */
export async function openCodexSession(channel: GrpcChannel, request = {}, streamChannel = channel) {
  const events: any[] = [];
  const opened = Promise.withResolvers<any>();
  streamChannel
    .stream(channel.codex.openSession, request, ({ event }) => (events.push(event), opened.resolve(event.value)))
    .catch(opened.reject);
  const { sessionId } = await opened.promise;
  async function run(source: string, more = {}, started = () => {}) {
    let outcome: any;
    const execute = { sessionId, executionId: crypto.randomUUID(), toolCallId: "call", source, yieldTimeMs: 60_000n };
    await channel.stream(channel.codex.execute, { ...execute, ...more }, ({ event }) =>
      event.case === "started" ? started() : (outcome = event.value),
    );
    return {
      state: outcome.state.case,
      error: outcome.state.value.errorText,
      texts: outcome.contentItems.map(({ item }) => item.value.text),
    };
  }
  return { sessionId, events, run };
}

/** A request as raw bytes, on a connection of its own making. `status` comes with the answer's headers. */
export function rawCall(connection: http2.ClientHttp2Session, method: string) {
  const path = `/codex.code_mode.v1.CodeModeHost/${method}`;
  const stream = connection.request({ ":method": "POST", ":path": path, "content-type": "application/grpc" });
  const status = new Promise((resolve) => stream.on("response", (headers) => resolve(Number(headers["grpc-status"]))));
  return { stream: stream.on("error", () => {}), status };
}
