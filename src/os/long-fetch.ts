import { type IncomingMessage, request as http } from "node:http";
import { request as https } from "node:https";

/** How long a request may stall while it is still being sent. */
const SEND_TIMEOUT_MS = 15_000;
const NO_BODY = [204, 205, 304];

/**
 * As `fetch`, for a body of text, but it follows no redirect and waits as long as the signal lets it. The global one gives
 * up on a server that is silent for five minutes. `read` may watch the answer's body go by.
 */
export async function longFetch(
  url: string | URL,
  init: RequestInit = {},
  read = (body: IncomingMessage): AsyncIterable<Uint8Array> => body,
): Promise<Response> {
  const request = (new URL(url).protocol === "https:" ? https : http)(url, {
    method: init.method,
    headers: { "user-agent": "code-mode", ...Object.fromEntries(new Headers(init.headers)) },
    signal: init.signal ?? undefined,
    timeout: SEND_TIMEOUT_MS,
  });
  request.on("timeout", () => {
    if (!request.writableFinished) request.destroy(new Error("The connection timed out"));
  });
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request.on("response", resolve).on("error", reject).end(init.body);
  });
  const { statusCode: status = 500, statusMessage: statusText, headersDistinct } = response;
  const headers = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(", "),
  ]);
  const hasBody = !NO_BODY.includes(status);
  if (!hasBody) response.resume();
  return new Response(hasBody ? read(response) : null, { status, statusText, headers });
}
