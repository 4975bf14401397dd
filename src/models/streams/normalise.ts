// An SDK discards a whole reply for one event that is off its schema, so every stream is put in order here first.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import * as z from "zod";
import { parseJson } from "../../base/errors.ts";

/** As in the SDKs. An event may hold a whole image. */
const MAX_EVENT_CHARACTERS = 64 * 2 ** 20;
/** How long a server may keep its response open after `[DONE]`. One that ends it in time keeps its connection. */
const LINGER_MS = 1000;

const Fields = z.record(z.string(), z.unknown());
export type Fields = z.infer<typeof Fields>;

/** Puts the events of one response in the form that its SDK reads. */
export interface Normaliser {
  /** An event that says nothing is given as `{}`. It still goes to the SDK, as a sign of life. */
  event(fields: Fields): Fields;
  /** A last event to add. `isDone`: the server said that it had sent everything. */
  end?(isDone: boolean): Fields | undefined;
}

/** Undefined for a damaged event. That may have held part of a call, so it must not be passed over. */
function fieldsOf({ event, data }: EventSourceMessage): Fields | undefined {
  const fields = parseJson(Fields, data);
  if (event === "error" && !fields?.error && !fields?.type) return { error: fields ?? { message: data } };
  return fields ?? (event !== "ping" && /[{}]/.test(data) ? undefined : {});
}

/** A server that puts no blank line between its events makes them one event, with a line for each. */
function eventsIn(message: EventSourceMessage): EventSourceMessage[] {
  const [first = "", ...rest] = message.data.split("\n");
  return rest.length > 0 && parseJson(Fields, first) ? [first, ...rest].map((data) => ({ data })) : [message];
}

function normaliseEvents(normaliser: Normaliser): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  let output: TransformStreamDefaultController<Uint8Array>;
  let linger: NodeJS.Timeout | undefined;
  let isEnding = false;
  let isDamaged = false;
  /** All that has come, until the first event. Some servers answer with one JSON object instead of a stream. */
  let body: string | undefined = "";
  const write = (data: string): void => output.enqueue(Buffer.from(`data: ${data.replaceAll("\n", "\ndata: ")}\n\n`));
  const end = (isDone: boolean): void => {
    const last = !isDamaged && normaliser.end?.(isDone);
    if (last) write(JSON.stringify(last));
  };
  const take = (message: EventSourceMessage): void => {
    body = undefined;
    if (linger) return;
    if (message.data.trim() === "[DONE]") {
      end(true);
      linger = setTimeout(() => output.terminate(), LINGER_MS);
      return;
    }
    const fields = fieldsOf(message);
    isDamaged ||= !fields;
    if (fields) write(JSON.stringify(normaliser.event(fields)));
    // Half an event at the very end is a closed connection, which the SDK reports better than it does bad JSON.
    else if (!isEnding) write(message.data);
  };
  const parser = createParser({
    maxBufferSize: MAX_EVENT_CHARACTERS,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
    onEvent: (message) => eventsIn(message).forEach(take),
  });
  return new TransformStream({
    start: (controller) => void (output = controller),
    transform(bytes) {
      const text = decoder.decode(bytes, { stream: true });
      if (body !== undefined) body = body.length > MAX_EVENT_CHARACTERS ? undefined : body + text;
      parser.feed(text);
    },
    flush() {
      isEnding = true;
      // The last event may lack its blank line.
      parser.feed("\n\n");
      const whole = body === undefined ? undefined : parseJson(Fields, body);
      if (whole) write(JSON.stringify(normaliser.event(whole)));
      if (linger) clearTimeout(linger);
      else end(whole !== undefined);
    },
    cancel: () => clearTimeout(linger),
  });
}

/** Wraps the `fetch` that an SDK uses. */
export function normalising(fetch: typeof globalThis.fetch, start: () => Normaliser): typeof globalThis.fetch {
  return async (address, init) => {
    const response = await fetch(address, init);
    if (!response.ok || !response.body) return response;
    return new Response(response.body.pipeThrough(normaliseEvents(start())), response);
  };
}
