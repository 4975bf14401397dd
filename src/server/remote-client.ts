import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { AppRequest } from "../protocol/app/methods.ts";
import { MIB } from "../protocol/host/limits.ts";
import type { ClientConnection, Dialect, Transport } from "./connection.ts";

/** One line or frame from a client: room for a message with a dozen large images. */
export const MAX_MESSAGE_CHARS: number = 64 * MIB;
/** While this much of its answers is unread, a client's further requests wait. */
const MAX_UNREAD_ANSWERS = 4 * MIB;
/** Events have no backpressure, so a client that has this much of them unread is dropped. */
const MAX_UNREAD_EVENTS = { reading: 128 * MIB, stalled: 32 * MIB };
const STALL_MS = 5000;

const Envelope = z.looseObject({ id: AppRequest.shape.id.optional() });
const WantsCells = z.object({ capabilities: z.object({ cells: z.literal(true) }) });

/** Carries text to a client in another process. */
export interface Channel {
  /** Sends each text as one message, and calls back when the last has left this process. */
  write(texts: string[], written: () => void): void;
  drop(reason: string): void;
}

/** A client in another process: parses and writes its JSON, picks its dialect, and limits how far it may lag. */
export class RemoteClient {
  readonly #channel: Channel;
  readonly #makeDialect: (connection: ClientConnection) => Dialect;
  readonly #connection: ClientConnection;
  readonly #unread = { answers: 0, events: 0 };
  /** When the client last read something, or had nothing left to read. */
  #lastReadAtMs = 0;
  #caughtUp: PromiseWithResolvers<void> | undefined;

  constructor(
    channel: Channel,
    connect: (transport: Transport) => ClientConnection,
    makeDialect: (connection: ClientConnection) => Dialect,
  ) {
    this.#channel = channel;
    this.#makeDialect = makeDialect;
    this.#connection = connect({
      send: (messages) => this.#send(messages),
      congestion: () => this.#caughtUp?.promise,
    });
  }

  receive(text: string): void {
    // Trimming also takes off a BOM and a carriage return.
    const json = text.trim();
    if (json === "") return;
    const message = parseJson(Envelope, json);
    if (!message) {
      const warning = "A message was ignored. Each must be one JSON object, whose id is a number or a string.";
      return this.#send([{ method: "warning", params: { message: warning } }]);
    }
    const { id, method, params } = message;
    if (id === undefined) return;
    if (
      method === undefined &&
      (this.#connection.dialect?.answered(id, message.result) || "result" in message || "error" in message)
    )
      return;
    if (method === "initialize" && !this.#connection.capabilities) {
      this.#connection.dialect = WantsCells.safeParse(params).success ? undefined : this.#makeDialect(this.#connection);
    }
    this.#connection.receive(
      { id, method: typeof method === "string" ? method : "without a name", params },
      text.length,
    );
  }

  /** Resolves once every request so far has been answered. */
  settled(): Promise<void> {
    return this.#connection.settled();
  }

  close(): void {
    this.#connection.close();
    this.#caughtUp?.resolve();
  }

  #send(messages: readonly object[]): void {
    const unread = this.#unread;
    if (unread.events + unread.answers === 0) this.#lastReadAtMs = Date.now();
    if (unread.events > MAX_UNREAD_EVENTS[Date.now() - this.#lastReadAtMs < STALL_MS ? "reading" : "stalled"]) {
      this.close();
      return this.#channel.drop("it did not read what it was sent");
    }
    const sent = { answers: 0, events: 0 };
    const texts = messages.map((message) => {
      const text = JSON.stringify(message);
      // A refusal is sent whether or not the client reads, so it counts like an event.
      sent["result" in message ? "answers" : "events"] += text.length;
      return text;
    });
    unread.events += sent.events;
    unread.answers += sent.answers;
    if (unread.answers > MAX_UNREAD_ANSWERS) this.#caughtUp ??= Promise.withResolvers();
    this.#channel.write(texts, () => {
      this.#lastReadAtMs = Date.now();
      unread.events -= sent.events;
      unread.answers -= sent.answers;
      if (unread.answers > MAX_UNREAD_ANSWERS) return;
      this.#caughtUp?.resolve();
      this.#caughtUp = undefined;
    });
  }
}
