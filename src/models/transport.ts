import { longFetch } from "../os/long-fetch.ts";
import type { ProviderServer } from "./access.ts";

/** Where the SDKs put a key. */
const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key"];

const LIST_TIMEOUT_MS = 5000;
const LOAD_TIMEOUT_MS = 600_000;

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
 * The global `fetch` times out while a model is silent, and would send Anthropic's and
 * Google's key headers along a redirect to another host.
 */
function send(url: URL, init: RequestInit): Promise<Response> {
  return longFetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw new Unreachable(url, error);
  });
}

/** The `fetch` for one server. It adds the person's headers, which win over an SDK's, and the base URL's query. */
export function sendTo({ apiKey, headers: own = {}, query }: ProviderServer): typeof fetch {
  return (address, init) => {
    const url = new URL(address as string | URL);
    if (query) url.search += (url.search ? "&" : "") + query;
    const headers = new Headers(init?.headers);
    if (apiKey === undefined) for (const name of KEY_HEADERS) headers.delete(name);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    return send(url, { ...init, headers: Object.fromEntries(headers) });
  };
}

/** `path` is relative to the base URL. With a body, it is a POST. */
export function sendToServer(
  server: ProviderServer,
  path: string,
  signal: AbortSignal,
  body?: object,
): Promise<Response> {
  const { baseURL, apiKey } = server;
  return sendTo(server)(new URL(path, `${baseURL}/`), {
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
    signal,
  });
}

/** The JSON that the server answers with. A POST may load a model first, and so gets far longer than a GET. */
export async function askServer(
  server: ProviderServer,
  path: string,
  signal: AbortSignal,
  body?: object,
): Promise<unknown> {
  const late = AbortSignal.timeout(body ? LOAD_TIMEOUT_MS : LIST_TIMEOUT_MS);
  const response = await sendToServer(server, path, AbortSignal.any([signal, late]), body);
  return response.json();
}
