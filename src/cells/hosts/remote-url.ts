import { CodeModeError, invalid } from "../../base/errors.ts";
import { isLoopback } from "../../protocol/host/network.ts";

export interface HostAddress {
  /** The URL, normalised so that each host has only one. */
  url: string;
  encrypted: boolean;
  loopback: boolean;
  wire: "ws" | "grpc";
  /** As in a URL: IPv6 is in brackets. */
  hostname: string;
  port: number;
  path: string;
}

const SCHEMES = new Map<string, Pick<HostAddress, "wire" | "encrypted">>([
  ["ws", { wire: "ws", encrypted: false }],
  ["wss", { wire: "ws", encrypted: true }],
  ["grpc", { wire: "grpc", encrypted: false }],
  ["http", { wire: "grpc", encrypted: false }],
  ["https", { wire: "grpc", encrypted: true }],
]);

/** The text itself is never quoted, because it may hold a secret. */
const refuse = (why: string): CodeModeError => invalid(`The host URL ${why}`);

/** Throws `invalid_input` for a URL that names no host that we could reach. */
export function parseHostAddress(text: string): HostAddress {
  const [, scheme = "", rest = ""] = /^([a-z]+):\/\/([^\s/\\]\S*)$/i.exec(text.trim()) ?? [];
  const kind = SCHEMES.get(scheme.toLowerCase());
  if (!kind) {
    throw refuse(
      "must be like ws://HOST:PORT. Use ws:// or wss:// for WebSocket; http://, https:// or grpc:// for gRPC.",
    );
  }
  // Read as HTTP, because a scheme that URL does not know keeps its letter case and odd spellings of an address.
  const parsed = URL.parse(`${kind.encrypted ? "https" : "http"}://${rest}`);
  if (!parsed || parsed.port === "0") throw refuse("has no valid host and port. Use the URL that the host printed.");
  if (parsed.username || parsed.password || parsed.search || parsed.hash) {
    throw refuse("must hold no user name, password, query or fragment. Give the token apart from the URL.");
  }
  const path = parsed.pathname.replace(/\/+$/, "");
  if (path && kind.wire === "grpc") throw refuse("must have no path for gRPC. End it after the port.");
  return {
    ...kind,
    url: `${scheme.toLowerCase()}://${parsed.host}${path}`,
    loopback: isLoopback(parsed.hostname),
    hostname: parsed.hostname,
    port: Number(parsed.port) || (kind.encrypted ? 443 : 80),
    path: path || "/",
  };
}
