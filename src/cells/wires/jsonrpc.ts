import "vscode-jsonrpc/node";
import { CodeModeError } from "../../base/errors.ts";
import type { TextLink } from "../../protocol/host/link.ts";
import { HostRpc } from "../../protocol/host/rpc.ts";
import { describeMismatch, DRAINING, HELLO, HOST_PROTOCOL, STORE_CAPABILITY } from "../../protocol/host/wire.ts";
import type { SessionId } from "../../protocol/ids.ts";
import type { HostConnection } from "../host.ts";
import { type JsonRpcSession, jsonRpcSession } from "./jsonrpc-session.ts";

/**
 * Shakes hands with the host at the far end of `link`. On failure, or if `signal` aborts first, the link is closed and
 * the error's message says only what happened: the provider adds which host it was and the remedy.
 *
 * `streamsText` costs a round trip for each part of a long string, so it is for a host on this machine.
 */
export async function connectJsonRpc(
  link: TextLink,
  signal: AbortSignal,
  { streamsText = false } = {},
): Promise<HostConnection> {
  const sessions = new Map<SessionId, JsonRpcSession>();
  const ended = Promise.withResolvers<CodeModeError>();
  const rpc = new HostRpc(link, (cause) => {
    for (const session of sessions.values()) session.lose(cause);
    ended.resolve(cause);
  });
  rpc.onNotification("session/events", ({ sessionId, events }) => sessions.get(sessionId)?.receive(events));

  const draining = Promise.withResolvers<void>();
  rpc.onNotification("host/draining", () => draining.resolve());

  const abort = (): void => rpc.end("the handshake did not finish");
  signal.addEventListener("abort", abort);
  try {
    signal.throwIfAborted();
    const host = await rpc.request("initialize", HELLO);
    if (host.protocol !== HOST_PROTOCOL) throw new CodeModeError("host_unavailable", describeMismatch(HELLO, host));
    if (host.capabilities.includes(DRAINING)) draining.resolve();
    return {
      reportsStore: host.capabilities.includes(STORE_CAPABILITY),
      ended: ended.promise,
      draining: draining.promise,
      async openSession(listener) {
        const { sessionId } = await rpc.request("session/open", {});
        if (sessions.has(sessionId)) rpc.end("it gave two sessions the same id");
        if (rpc.lost) throw rpc.lost;
        const session = jsonRpcSession(rpc, sessionId, listener, streamsText, () => sessions.delete(sessionId));
        sessions.set(sessionId, session);
        return session;
      },
      close: async () => rpc.end("it was closed"),
    };
  } catch (error) {
    abort();
    throw error;
  } finally {
    signal.removeEventListener("abort", abort);
  }
}
