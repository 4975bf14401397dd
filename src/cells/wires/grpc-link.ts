import type { Socket } from "node:net";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { REFUSALS } from "../../protocol/host/grpc.ts";
import { watchPeer } from "../../protocol/host/network.ts";
import { DRAINING, HELLO } from "../../protocol/host/wire.ts";
import type { GrpcChannel } from "./grpc-channel.ts";
import { type Destination, secure } from "./network.ts";

/** Undefined for an error that is not a call's status. */
export function statusOf(error: unknown): { code: number; details: string } | undefined {
  const { code, details } = error as { code?: unknown; details?: unknown };
  return typeof code === "number" ? { code, details: String(details).slice(0, 1000) } : undefined;
}

/** One gRPC connection, with its heartbeat. Once it has ended, it is never made again. */
export class GrpcLink {
  readonly channel: GrpcChannel;
  /** Why it has ended, if it has. */
  lost: CodeModeError | undefined;
  /** Why TLS failed, which grpc-js would pass on only as text. */
  tlsError: unknown;
  /** Resolves when a greeting, which each heartbeat sends, shows that the host is shutting down. */
  readonly draining: PromiseWithResolvers<void> = Promise.withResolvers();
  readonly ended = Promise.withResolvers<CodeModeError>();
  /** For each open session, the function to call if the link ends. */
  readonly sessions = new Set<(cause: CodeModeError) => void>();
  readonly #ending = new AbortController();
  #socket: Socket | undefined;

  constructor(Channel: typeof GrpcChannel, to: Destination) {
    const { hostname, port, encrypted, token } = to;
    this.channel = new Channel({
      authority: `${hostname}:${port}`,
      encrypted,
      token,
      adopt: (tcp) => this.#adopt(tcp, to),
    });
  }

  async greet(): Promise<unknown> {
    const hello = await this.channel.unary(this.channel.live.greet, HELLO);
    if (hello.capabilities.includes(DRAINING)) this.draining.resolve();
    return hello;
  }

  end(reason: string): CodeModeError {
    if (this.lost) return this.lost;
    this.lost = new CodeModeError("host_lost", `The link to the host ended: ${reason}.`);
    for (const lose of this.sessions) lose(this.lost);
    this.ended.resolve(this.lost);
    this.#ending.abort();
    this.channel.close();
    this.#socket?.destroy();
    return this.lost;
  }

  /** After a failure that leaves a session in doubt, nothing more is asked of this connection. */
  fail(error: unknown): CodeModeError {
    const details = statusOf(error)?.details.replace(/\.$/, "");
    return this.end(details ?? `it sent a message that cannot be used (${messageOf(error).slice(0, 500)})`);
  }

  /** What a failed call means to its caller: a refusal of that call alone, or the end of the link. */
  explain(error: unknown): CodeModeError {
    const status = statusOf(error);
    const refusal = REFUSALS.find(([, code]) => code === status?.code);
    return !this.lost && status && refusal ? new CodeModeError(refusal[0], status.details) : this.fail(error);
  }

  async #adopt(tcp: Socket, to: Destination): Promise<Socket> {
    this.#ending.signal.throwIfAborted();
    this.#socket = tcp.on("error", () => tcp.destroy());
    const socket = await secure(tcp, to, "h2", this.#ending.signal).catch((error: unknown) => {
      throw (this.tlsError = error);
    });
    this.#socket = socket;
    // Deferred, so that open calls fail first: their status is the better reason.
    socket.once("close", () => setImmediate(() => this.end("the connection closed")));
    watchPeer(socket, to.heartbeat, {
      // The heartbeat is a call, because grpc-js sends no ping while one is unanswered. Any status will do.
      beat: () => void this.greet().catch(() => {}),
      silent: (reason) => this.end(reason),
    });
    return socket;
  }
}
