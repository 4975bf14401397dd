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

export interface RemoteClient {
  receive(text: string): void;
  /** Resolves once every request so far has been answered. */
  settled(): Promise<void>;
  close(): void;
}

/** A client in another process: parses and writes its JSON, picks its dialect, and limits how far it may lag. */
export function remoteClient(
  channel: Channel,
  connect: (transport: Transport) => ClientConnection,
  makeDialect: (connection: ClientConnection) => Dialect,
): RemoteClient {
  const unread = { answers: 0, events: 0 };
  /** When the client last read something, or had nothing left to read. */
  let lastReadAtMs = 0;
  let caughtUp: PromiseWithResolvers<void> | undefined;
  const connection = connect({ send, congestion: () => caughtUp?.promise });

  function receive(text: string): void {
    // Trimming also takes off a BOM and a carriage return.
    const json = text.trim();
    if (json === "") return;
    const message = parseJson(Envelope, json);
    if (!message) {
      const warning = "A message was ignored. Each must be one JSON object, whose id is a number or a string.";
      return send([{ method: "warning", params: { message: warning } }]);
    }
    const { id, method, params } = message;
    if (id === undefined) return;
    if (
      method === undefined &&
      (connection.dialect?.answered(id, message.result) || "result" in message || "error" in message)
    )
      return;
    if (method === "initialize" && !connection.capabilities) {
      connection.dialect = WantsCells.safeParse(params).success ? undefined : makeDialect(connection);
    }
    connection.receive({ id, method: typeof method === "string" ? method : "without a name", params }, text.length);
  }

  function close(): void {
    connection.close();
    caughtUp?.resolve();
  }

  function send(messages: readonly object[]): void {
    if (unread.events + unread.answers === 0) lastReadAtMs = Date.now();
    if (unread.events > MAX_UNREAD_EVENTS[Date.now() - lastReadAtMs < STALL_MS ? "reading" : "stalled"]) {
      close();
      return channel.drop("it did not read what it was sent");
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
    if (unread.answers > MAX_UNREAD_ANSWERS) caughtUp ??= Promise.withResolvers();
    channel.write(texts, () => {
      lastReadAtMs = Date.now();
      unread.events -= sent.events;
      unread.answers -= sent.answers;
      if (unread.answers > MAX_UNREAD_ANSWERS) return;
      caughtUp?.resolve();
      caughtUp = undefined;
    });
  }

  return { receive, settled: () => connection.settled(), close };
}
