import { longFetch } from "../os/long-fetch.ts";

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
 * The `fetch` that the SDKs use. The global one times out while a model is silent, and would send Anthropic's and
 * Google's key headers along a redirect to another host.
 */
export function send(address: string | URL | Request, init?: RequestInit): Promise<Response> {
  const url = new URL(address as string | URL);
  return longFetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw new Unreachable(url, error);
  });
}
