import { TextDecoder } from "node:util";
import type { ServiceReply, Services, UrlParts } from "../guest/web/service.ts";

const MOST_OPEN_DECODERS = 1000;

function partsOf(url: URL): UrlParts {
  const { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash } = url;
  return { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash };
}

/** Serves one cell's web globals with Node's own implementations. None of them reaches outside the process. */
export function webServices(): (name: keyof Services, args: unknown[]) => ServiceReply {
  /** The decoders that are in the middle of a stream. */
  const decoders = new Map<number, TextDecoder>();
  const services: Services = {
    parseUrl: (input, base) => partsOf(new URL(input, base)),
    changeUrl: (href, part, value) => partsOf(Object.assign(new URL(href), { [part]: value })),
    parseQuery: (query) => [...new URLSearchParams(query)],
    formatQuery: (pairs) => new URLSearchParams(pairs).toString(),
    encode: (text) => new TextEncoder().encode(text),
    encodeInto(text, room) {
      const bytes = new Uint8Array(Math.min(room, text.length * 3));
      const { read, written } = new TextEncoder().encodeInto(text, bytes);
      return { read, bytes: bytes.slice(0, written) };
    },
    encodingOf: (label) => new TextDecoder(label).encoding,
    decode(id, options, bytes, stream) {
      const decoder = decoders.get(id) ?? new TextDecoder(options.encoding, options);
      decoders.delete(id);
      if (stream && decoders.size >= MOST_OPEN_DECODERS) {
        throw new RangeError(`The cell is at its limit of ${MOST_OPEN_DECODERS} unfinished TextDecoder streams.`);
      }
      if (stream) decoders.set(id, decoder);
      return decoder.decode(bytes, { stream });
    },
    byteLength: (text) => Buffer.byteLength(text),
    atob: (text) => atob(text),
    btoa: (text) => btoa(text),
  };

  return (name, args) => {
    try {
      return { value: (services[name] as (...args: unknown[]) => unknown)(...args), error: undefined };
    } catch (error) {
      const { name: kind, message } = error as Error;
      return { value: undefined, error: { name: kind, message } };
    }
  };
}
