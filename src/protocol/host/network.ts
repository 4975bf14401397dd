import type { WebSocket } from "ws";
import { HOST_LIMITS } from "./limits.ts";
import type { TextLink } from "./link.ts";

/** Each end sends a heartbeat every `intervalMs`, and gives up on a peer that has been silent for `timeoutMs`. */
export interface Heartbeat {
  intervalMs: number;
  timeoutMs: number;
}

export const HEARTBEAT: Heartbeat = { intervalMs: 2500, timeoutMs: 12_500 };

/** What can travel in an `Authorization` header unchanged. */
export const TOKEN_PATTERN = /^[!-~]{1,4096}$/;

export const WEB_SOCKET_OPTIONS = { maxPayload: HOST_LIMITS.messageChars, perMessageDeflate: false } as const;

/** Takes a host as `URL.hostname` gives it, which has only one spelling for each address. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/.test(hostname);
}

/** The address or name without the brackets that a URL puts around IPv6. */
export function bareHost(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, "$1");
}

interface NativeStream {
  writeQueueSize?: number;
  /** The TCP stream under a TLS one. */
  _parent?: NativeStream;
}

/** The parts of Node's socket that show whether its peer is there. */
interface WatchedSocket {
  readonly bytesRead: number;
  readonly _handle?: NativeStream | null;
  once(event: "close", listener: () => void): unknown;
}

/**
 * Calls `beat` at each interval, and `silent` once the peer has given no sign of life for the timeout. Any byte counts,
 * so a large message on a slow link is not taken for a stall.
 */
export function watchPeer(
  socket: WatchedSocket,
  { intervalMs, timeoutMs }: Heartbeat,
  { beat, silent }: { beat?: () => void; silent: (reason: string) => void },
): void {
  let [read, unsent, quietBeats] = [socket.bytesRead, 0, 0];
  const timer = setInterval(() => {
    // Node's HTTP/2 reads nothing while a write is held up, and only the native queue shows such a write going out.
    const queued = (socket._handle?._parent ?? socket._handle)?.writeQueueSize ?? 0;
    // Counted in beats and not by the clock, so that a pause of this process is not blamed on the peer.
    quietBeats = socket.bytesRead > read || queued < unsent ? 0 : quietBeats + 1;
    [read, unsent] = [socket.bytesRead, queued];
    if (quietBeats * intervalMs < timeoutMs) return beat?.();
    clearInterval(timer);
    silent(`it was silent for ${timeoutMs / 1000} s`);
  }, intervalMs);
  socket.once("close", () => clearInterval(timer));
}

/** A link over an open WebSocket, which ends if the peer falls silent or stops reading. */
export function webSocketLink(webSocket: WebSocket, socket: WatchedSocket, heartbeat: Heartbeat): TextLink {
  let open = true;
  let report: ((reason: string) => void) | undefined;
  const close = (): void => {
    open = false;
    webSocket.terminate();
  };
  const end = (reason: string): void => {
    if (!open) return;
    close();
    // Not from within `send`, whose caller may be in the middle of changing a session.
    queueMicrotask(() => report?.(reason));
  };
  webSocket.on("error", (error) => end(error.message));
  webSocket.on("close", () => end("the connection closed"));
  watchPeer(socket, heartbeat, { beat: () => webSocket.ping(), silent: end });
  return {
    close,
    send(text) {
      if (webSocket.bufferedAmount > HOST_LIMITS.peerBacklogBytes) end("it did not read what it was sent");
      if (open) webSocket.send(text);
    },
    listen(received, ended) {
      report = ended;
      webSocket.on("message", (data: { toString(): string }) => open && received(data.toString()));
    },
  };
}
