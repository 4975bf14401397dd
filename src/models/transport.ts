import { longFetch } from "../os/long-fetch.ts";
import type { ProviderServer } from "./access.ts";

/** Where the SDKs put a key. */
const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key"];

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
