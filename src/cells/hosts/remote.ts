import { abortable } from "../../base/abortable.ts";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { HEARTBEAT, type Heartbeat, TOKEN_PATTERN } from "../../protocol/host/network.ts";
import type { HostProvider } from "../host.ts";
import { connectGrpc } from "../wires/grpc.ts";
import { unreachable } from "../wires/network.ts";
import { connectWebSocket } from "../wires/websocket.ts";
import { parseHostAddress } from "./remote-url.ts";

export interface HostAccess {
  token?: string | undefined;
  /** PEM certificates to trust, beside the system's. */
  ca?: string | undefined;
}

export interface RemoteOptions {
  heartbeat?: Heartbeat;
  connectTimeoutMs?: number;
}

/** A host on a port. Throws `invalid_input` for a bad URL. `access` is called for each connection, and may take long. */
export function remoteHost(
  url: string,
  access: () => Promise<HostAccess>,
  log: Log,
  { heartbeat = HEARTBEAT, connectTimeoutMs = 10_000 }: RemoteOptions = {},
): HostProvider {
  const address = parseHostAddress(url);
  const connect = address.wire === "ws" ? connectWebSocket : connectGrpc;
  return {
    name: address.url,
    async connect(signal) {
      signal.throwIfAborted();
      const granted = await abortable(access(), signal);
      const [token, ca] = [granted.token?.trim() || undefined, granted.ca?.trim() || undefined];
      // An error may quote the server's reply, which may echo the token.
      const redacted = (cause: unknown): string =>
        token ? messageOf(cause).replaceAll(token, "[token]") : messageOf(cause);
      const deadline = AbortSignal.timeout(connectTimeoutMs);
      try {
        if (token && !TOKEN_PATTERN.test(token)) throw new CodeModeError("host_unavailable", BAD_TOKEN);
        const connection = await connect({ ...address, token, ca, heartbeat }, AbortSignal.any([signal, deadline]));
        if (!connection.reportsStore) log.info(`The host at ${address.url} does not report its store.`);
        return {
          ...connection,
          ended: connection.ended.then((cause) => new CodeModeError(cause.code, redacted(cause))),
        };
      } catch (error) {
        signal.throwIfAborted();
        const cause = deadline.aborted ? unreachable(`It did not answer within ${connectTimeoutMs / 1000} s`) : error;
        const code = cause instanceof CodeModeError && cause.code === "host_lost" ? "host_lost" : "host_unavailable";
        throw new CodeModeError(code, `Cannot use the host at ${address.url}. ${redacted(cause).slice(0, 1000)}`);
      }
    },
  };
}

const BAD_TOKEN = "The token has spaces or characters beyond ASCII, or is too long. Enter it again.";
