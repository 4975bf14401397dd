import { patientFetch } from "../os/long-fetch.ts";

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
 * The SDKs' `fetch`. A model may be silent for longer than the global one waits, and that one would take the keys of
 * Anthropic and Google along a redirect to another host.
 */
export function send(address: string | URL | Request, init?: RequestInit): Promise<Response> {
  const url = new URL(address as string | URL);
  return patientFetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw new Unreachable(url, error);
  });
}
