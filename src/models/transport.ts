import { type IncomingMessage, request as http } from "node:http";
import { request as https } from "node:https";

/** How long a request that has not yet gone out may make no progress. */
const SEND_TIMEOUT_MS = 15_000;

/** No response came. */
export class Unreachable extends Error {
  readonly origin: string;

  constructor(url: URL, { code, message }: NodeJS.ErrnoException) {
    // The error for a name with several addresses has no message.
    super(message || code);
    this.origin = url.origin;
  }
}

/**
 * `fetch`, for a text body. The global one gives up on a server that is silent for five minutes, as a model may be while
 * it reads or reasons, and it follows a redirect to another host with the keys that Anthropic and Google take in a header.
 */
export function send(address: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const url = new URL(address as string | URL);
  const request = (url.protocol === "https:" ? https : http)(url, {
    method: init.method,
    headers: Object.fromEntries(new Headers(init.headers)),
    signal: init.signal ?? undefined,
    timeout: SEND_TIMEOUT_MS,
  });
  request.on("timeout", () => {
    if (!request.writableFinished) request.destroy(new Error("The connection timed out"));
  });
  return new Promise<IncomingMessage>((resolve, reject) => {
    request.on("response", resolve).on("error", (error) => reject(new Unreachable(url, error)));
    request.end(init.body);
  }).then((response) => {
    const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    return new Response(response, { status: response.statusCode, statusText: response.statusMessage, headers });
  });
}
