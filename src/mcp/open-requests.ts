import type { JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/client";
import { METHOD_NOT_FOUND, noAnswer } from "./faults.ts";
import { INVALID_ANSWER, mendGreeting } from "./messages.ts";

/** What looks like a request's failure may be only a line of a log, so its real answer gets this long to follow. */
const GRACE_MS = 1000;

interface StrayError {
  text: string;
  /** The requests that it could be about. */
  suspects: Set<number>;
}

/** Keeps track of a transport's requests, to end those that the SDK would wait on until their timeout. */
export class OpenRequests {
  readonly #transport: Transport;
  readonly #open = new Set<number>();
  #greeting: { id: RequestId; version: unknown } | undefined;
  #strays: StrayError[] = [];
  #notifications = 0;

  /** Call it before the SDK connects, which then calls the transport's own listener first. */
  static track(transport: Transport): OpenRequests {
    return new OpenRequests(transport);
  }

  private constructor(transport: Transport) {
    this.#transport = transport;
    const [send, listener] = [transport.send.bind(transport), transport.onmessage];
    transport.send = (message, options) => {
      this.#sent(message);
      return send(message, options).catch((error: unknown) => {
        if ("method" in message && "id" in message) this.#ended(message.id);
        throw error;
      });
    };
    transport.onmessage = (message, extra) => {
      this.#received(message);
      listener?.(message, extra);
    };
  }

  garbled(id: RequestId): void {
    if (this.#open.has(Number(id))) this.#failSoon(Number(id), `${INVALID_ANSWER} Its logs belong on stderr.`);
  }

  #sent(message: JSONRPCMessage): void {
    if (!("method" in message)) return;
    if ("id" in message) this.#open.add(Number(message.id));
    else this.#notifications++;
    if ("id" in message && message.method === "initialize")
      this.#greeting = { id: message.id, version: message.params?.protocolVersion };
    if (message.method === "notifications/cancelled") this.#ended(message.params?.requestId);
  }

  #received(message: JSONRPCMessage): void {
    if ("method" in message) return;
    if ("result" in message && this.#greeting && Number(message.id) === this.#greeting.id)
      message.result = mendGreeting(message.result, this.#greeting.version);
    if ("result" in message || message.id !== undefined) return this.#ended(message.id);
    // A simple server refuses each notification that it does not know, and those have no id.
    if (message.error.code === METHOD_NOT_FOUND && this.#notifications > 0) {
      this.#notifications--;
      return;
    }
    if (this.#strays.length < this.#open.size)
      this.#strays.push({ text: message.error.message, suspects: new Set(this.#open) });
    this.#blame();
  }

  #ended(id: unknown): void {
    this.#open.delete(Number(id));
    for (const { suspects } of this.#strays) suspects.delete(Number(id));
    this.#blame();
  }

  /** An error with no id is about the request that is left once the others have their answers. */
  #blame(): void {
    this.#strays = this.#strays.filter(({ suspects }) => suspects.size > 0);
    const last = this.#strays.findLastIndex(({ suspects }, index) => suspects.size <= index + 1);
    const { text, suspects = [] } = this.#strays.splice(0, last + 1).at(-1) ?? {};
    for (const id of suspects) this.#failSoon(id, `It sent an error that named no request: ${text}`);
  }

  #failSoon(id: number, why: string): void {
    setTimeout(() => this.#open.has(id) && this.#transport.onmessage?.(noAnswer(id, why)), GRACE_MS).unref();
  }
}
