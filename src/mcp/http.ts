import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { AuthProvider, FetchLike, RequestId, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { longFetch } from "../os/long-fetch.ts";
import { MAX_BYTES, MAX_SIZE } from "../tools/limits.ts";
import type { HttpConfig } from "./config.ts";
import type { ServerChannel } from "./connection.ts";
import { noAnswer } from "./faults.ts";
import type { Library } from "./mcp-library.ts";
import { INVALID_ANSWER, parseMessages } from "./messages.ts";
import { OpenRequests } from "./open-requests.ts";

const SentRequest = z.object({ id: z.number(), method: z.string() });

const authorizations = new WeakMap<Response, string | undefined>();

/** The token that a request was sent with. It may have been replaced by the time that a refusal arrives. */
export function tokenSentFor(response: Response): string | undefined {
  return authorizations.get(response)?.replace(/^Bearer /, "");
}

/** An event stream may last for days, so the limit is on each of its events. */
async function* bounded(response: IncomingMessage): AsyncGenerator<Buffer> {
  const isStream = response.headers["content-type"]?.includes("text/event-stream");
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size = isStream && (chunk.includes("\n\n") || chunk.includes("\n\r\n")) ? 0 : size + chunk.length;
    if (size > MAX_BYTES) throw new Error(`a message was larger than ${MAX_SIZE}`);
    yield chunk;
  }
}

/** Gives the body with each of its messages mended, before the SDK's strict reading drops one. */
async function* mended(
  response: IncomingMessage,
  askedBy: RequestId | undefined,
  library: Library,
): AsyncGenerator<Buffer> {
  const type = response.headers["content-type"] ?? "";
  if (type.includes("application/json") && askedBy !== undefined && response.statusCode === 200) {
    const messages = parseMessages(await text(bounded(response)), askedBy);
    const hasAnswer = messages?.some((message) => !("method" in message) && Number(message.id) === askedBy);
    return yield Buffer.from(JSON.stringify(hasAnswer ? messages : noAnswer(askedBy, INVALID_ANSWER)));
  }
  if (!type.includes("text/event-stream")) return yield* bounded(response);
  const decoder = new TextDecoder();
  const events: string[] = [];
  const parser = library.createEventParser({
    onRetry: (ms) => events.push(`retry: ${ms}\n\n`),
    onEvent({ id, event = "message", data }) {
      const messages = event === "message" ? parseMessages(data, askedBy) : undefined;
      const head = `${id === undefined ? "" : `id: ${id}\n`}event: ${event}\n`;
      for (const each of messages?.map((message) => JSON.stringify(message)) ?? [data])
        events.push(`${head}data: ${each.replaceAll("\n", "\ndata: ")}\n\n`);
    },
  });
  for await (const chunk of bounded(response)) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (events.length > 0) yield Buffer.from(events.splice(0).join(""));
  }
}

/** The built-in `fetch` would time out on a call that is silent for long. The SDK follows redirects itself. */
async function fetchBounded(url: string | URL, init: RequestInit, library: Library): Promise<Response> {
  const askedBy = typeof init.body === "string" ? parseJson(SentRequest, init.body)?.id : undefined;
  const answer = await longFetch(url, init, (response) => mended(response, askedBy, library));
  authorizations.set(answer, new Headers(init.headers).get("authorization") ?? undefined);
  return answer;
}

/** Mends two faults of the SDK: it waits forever on a request whose stream broke, and leaves a cancelled one's open. */
function watchStreams(transport: Transport): void {
  const send = transport.send.bind(transport);
  const open = new Map<unknown, AbortController>();
  const lose = (id: RequestId): void => {
    open.delete(id);
    // If the request was answered before its stream ended, the SDK drops this second answer.
    transport.onmessage?.(noAnswer(id, "The connection broke."));
  };
  transport.send = async (message, options) => {
    if (!("method" in message) || options?.onRequestStreamEnd) return send(message, options);
    if (!("id" in message)) {
      const id = message.method === "notifications/cancelled" ? message.params?.requestId : undefined;
      return send(message, options).finally(() => {
        open.get(id)?.abort();
        open.delete(id);
      });
    }
    const stream = new AbortController();
    if (!options?.requestSignal) open.set(message.id, stream);
    const requestSignal = options?.requestSignal ?? stream.signal;
    return send(message, { ...options, requestSignal, onRequestStreamEnd: () => lose(message.id) }).catch(
      (error: unknown) => {
        open.delete(message.id);
        throw error;
      },
    );
  };
  transport.onmessage = (message) => {
    if (!("method" in message)) open.delete(message.id);
  };
}

export function httpChannel(config: HttpConfig, auth: AuthProvider | undefined, library: Library): ServerChannel {
  const fetch: FetchLike = (url, init = {}) => fetchBounded(url, init, library);
  const options = { requestInit: { headers: config.headers }, fetch, authProvider: auth };
  const noProcess = { exitReason: () => undefined, stderrTail: () => "" };
  if (config.type === "sse") {
    const transport = new library.SSEClientTransport(new URL(config.url), options);
    // SSE has one stream for the whole session, so once it breaks no open request can be answered.
    transport.onerror = (error) => error instanceof library.SseError && void transport.close();
    OpenRequests.track(transport);
    return { transport, ...noProcess };
  }
  const transport = new library.StreamableHTTPClientTransport(new URL(config.url), options);
  watchStreams(transport);
  OpenRequests.track(transport);
  return { transport, ...noProcess, endSession: () => transport.terminateSession() };
}
