import type { IncomingMessage } from "node:http";
import type { AuthProvider, RequestId, Transport } from "@modelcontextprotocol/client";
import { patientFetch } from "../os/long-fetch.ts";
import { MAX_BYTES, MAX_SIZE } from "../tools/limits.ts";
import type { HttpLaunch } from "./config.ts";
import type { Wire } from "./connection.ts";
import { noAnswer } from "./faults.ts";
import type { Library } from "./ports.ts";

const authorizations = new WeakMap<Response, string | undefined>();

/** A refusal may arrive after its token has been replaced. */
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

/** A call may be silent for longer than `fetch` waits. The library follows redirects itself. */
async function fetchBounded(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const answer = await patientFetch(url, init, bounded);
  authorizations.set(answer, new Headers(init.headers).get("authorization") ?? undefined);
  return answer;
}

/** The library waits for ever on a request whose stream broke, and keeps the stream of a cancelled one open. */
function watchStreams(transport: Transport): void {
  const send = transport.send.bind(transport);
  const open = new Map<unknown, AbortController>();
  const lose = (id: RequestId): void => {
    open.delete(id);
    // An answer to a request that has had its own is dropped.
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

export function httpWire(launch: HttpLaunch, authProvider: AuthProvider | undefined, library: Library): Wire {
  const options = { requestInit: { headers: launch.headers }, fetch: fetchBounded, authProvider };
  const silent = { ending: () => undefined, lastWords: () => "" };
  if (launch.type === "sse") {
    const transport = new library.SSEClientTransport(new URL(launch.url), options);
    // Its one stream is the session, so nothing that is open can be answered once it breaks.
    transport.onerror = (error) => error instanceof library.SseError && void transport.close();
    return { transport, ...silent };
  }
  const transport = new library.StreamableHTTPClientTransport(new URL(launch.url), options);
  watchStreams(transport);
  return { transport, ...silent, leave: () => transport.terminateSession() };
}
