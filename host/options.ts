import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { parseListenUrl } from "../src/base/listen.ts";
import { VERSION } from "../src/base/version.ts";
import { HOST_LIMITS } from "../src/protocol/host/limits.ts";
import { HEARTBEAT, type Heartbeat, isLoopback, TOKEN_PATTERN } from "../src/protocol/host/network.ts";
import { DEFAULT_TIMEOUTS, type PoolTimeouts } from "./pool/pool.ts";

const TOKEN_VARIABLE = "CODE_MODE_HOST_TOKEN";
/** Within the 30 s that Kubernetes gives by default. */
const DRAIN_MS = 25_000;

const HOST_HELP = `Runs JavaScript cells for a client that owns the tools.

Usage: code-mode-host [--listen URL] [OPTIONS]

  --listen URL              grpc+stdio://     gRPC on stdin and stdout. The default, as Codex starts its host.
                            jsonrpc+stdio://  JSON-RPC on stdin and stdout.
                            grpc://IP:PORT    gRPC on a port.
                            ws://IP:PORT      JSON-RPC over WebSocket on a port.
                            On stdio the host exits when stdin closes. On a port (0 picks one) it prints its URL.
  --idle-timeout MS         How long an idle runner process is kept, at least. Default ${DEFAULT_TIMEOUTS.idleMs}.
  --wedge-timeout MS        How long a runner may be silent before it is replaced. Default ${DEFAULT_TIMEOUTS.wedgeMs}.
  -V, --version             Prints the version.
  -h, --help                Prints this text.

On a port:
  --token-file FILE         The bearer token that clients must send. Without it, ${TOKEN_VARIABLE} is used.
                            An address beyond loopback needs a token.
  --tls-cert FILE           The certificate chain, as PEM.
  --tls-key FILE            Its private key, as PEM.
  --max-sessions N          Past it, the host is not ready, and refuses new sessions. Default ${HOST_LIMITS.hostSessions}.
  --drain-timeout MS        How long running cells have to end after SIGTERM. Default ${DRAIN_MS}.
  --heartbeat-interval MS   How often each client is pinged. Default ${HEARTBEAT.intervalMs}.
  --heartbeat-timeout MS    How long a client may be silent before its sessions are closed. Default ${HEARTBEAT.timeoutMs}.

Exit codes: 0 a clean end, 1 it could not start or serve, 2 bad usage.`;

export interface PortOptions {
  /** As in a URL: IPv6 is in brackets. */
  hostname: string;
  port: number;
  token: string | undefined;
  tls: { cert: string; key: string } | undefined;
  heartbeat: Heartbeat;
  maxSessions: number;
  drainMs: number;
}

export type Command =
  | { kind: "print"; text: string }
  | { kind: "stdio"; wire: "jsonrpc" | "grpc"; timeouts: PoolTimeouts }
  | ({ kind: "port"; wire: "ws" | "grpc"; timeouts: PoolTimeouts } & PortOptions);

const text = { type: "string" } as const;
const COMMON_FLAGS = {
  listen: text,
  "idle-timeout": text,
  "wedge-timeout": text,
  version: { type: "boolean", short: "V" },
  help: { type: "boolean", short: "h" },
} as const;
const PORT_FLAGS = {
  "token-file": text,
  "tls-cert": text,
  "tls-key": text,
  "max-sessions": text,
  "drain-timeout": text,
  "heartbeat-interval": text,
  "heartbeat-timeout": text,
};
type PortFlags = { [Flag in keyof typeof PORT_FLAGS]?: string };

const STDIO_WIRES = new Map<string, "jsonrpc" | "grpc">([
  ["jsonrpc+stdio://", "jsonrpc"],
  ["grpc+stdio://", "grpc"],
  ["stdio://", "grpc"],
  ["stdio", "grpc"],
]);

/** Reads the files that the arguments name. Throws an error that says what to change. */
export function parseCommand(args: string[], env: NodeJS.ProcessEnv): Command {
  const { values } = parseArgs({ args, options: { ...COMMON_FLAGS, ...PORT_FLAGS } });
  const { listen = "stdio", version, help, "idle-timeout": idle, "wedge-timeout": wedge, ...flags } = values;
  if (help) return { kind: "print", text: HOST_HELP };
  if (version) return { kind: "print", text: `code-mode-host ${VERSION}` };

  const timeouts = {
    idleMs: milliseconds("idle-timeout", idle ?? DEFAULT_TIMEOUTS.idleMs),
    wedgeMs: milliseconds("wedge-timeout", wedge ?? DEFAULT_TIMEOUTS.wedgeMs),
  };
  const url = listen.trim().toLowerCase();
  const wire = STDIO_WIRES.get(url);
  if (wire) {
    const [flag] = Object.keys(flags);
    if (flag) throw new Error(`--${flag} needs a port. Add --listen ws://IP:PORT or --listen grpc://IP:PORT.`);
    return { kind: "stdio", wire, timeouts };
  }

  const address = parseAddress(url);
  const token = readToken(flags, env);
  if (token === undefined && !isLoopback(address.hostname)) {
    throw new Error(
      `Anyone who can reach ${address.hostname} could run code here. Set ${TOKEN_VARIABLE} or pass --token-file, ` +
        "or listen on 127.0.0.1.",
    );
  }
  return {
    kind: "port",
    ...address,
    timeouts,
    token,
    tls: readTls(flags),
    heartbeat: parseHeartbeat(flags),
    maxSessions: parseMaxSessions(flags),
    drainMs: milliseconds("drain-timeout", flags["drain-timeout"] ?? DRAIN_MS),
  };
}

function parseAddress(url: string): { wire: "ws" | "grpc"; hostname: string; port: number } {
  const address = parseListenUrl(url);
  if (address?.scheme === "ws" || address?.scheme === "grpc")
    return { wire: address.scheme, hostname: address.hostname, port: address.port };
  throw new Error(
    `Cannot listen on "${url}". Use grpc+stdio://, jsonrpc+stdio://, grpc://IP:PORT or ws://IP:PORT, with an IP ` +
      "address such as 127.0.0.1 or [::1]. For TLS, add --tls-cert and --tls-key.",
  );
}

/** Trimming also takes off a BOM and the line ending. */
function readFlagFile(flag: keyof PortFlags, file: string): string {
  try {
    return readFileSync(file, "utf8").trim();
  } catch (cause) {
    throw new Error(`Cannot read the file of --${flag}: ${(cause as Error).message}`, { cause });
  }
}

function readToken({ "token-file": file }: PortFlags, env: NodeJS.ProcessEnv): string | undefined {
  const token = file === undefined ? env[TOKEN_VARIABLE]?.trim() : readFlagFile("token-file", file);
  // An empty token is most likely a secret that failed to arrive, so it does not mean "no token".
  if (token === undefined || TOKEN_PATTERN.test(token)) return token;
  throw new Error(
    `The token in ${file ?? TOKEN_VARIABLE} must be 1 to 4,096 ASCII characters with no spaces. ` +
      "Make one with: openssl rand -hex 32",
  );
}

function readTls({ "tls-cert": cert, "tls-key": key }: PortFlags): PortOptions["tls"] {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) throw new Error("TLS needs both --tls-cert and --tls-key.");
  return { cert: readFlagFile("tls-cert", cert), key: readFlagFile("tls-key", key) };
}

function milliseconds(flag: string, given: string | number): number {
  const value = Number(given);
  if (Number.isInteger(value) && value >= 10 && value <= 3_600_000) return value;
  throw new Error(`--${flag} must be a whole number of milliseconds, from 10 to 3600000.`);
}

function parseMaxSessions(flags: PortFlags): number {
  const count = Number(flags["max-sessions"] ?? HOST_LIMITS.hostSessions);
  if (Number.isInteger(count) && count >= 1) return count;
  throw new Error("--max-sessions must be a whole number, at least 1.");
}

function parseHeartbeat(flags: PortFlags): Heartbeat {
  const intervalMs = milliseconds("heartbeat-interval", flags["heartbeat-interval"] ?? HEARTBEAT.intervalMs);
  const timeoutMs = milliseconds("heartbeat-timeout", flags["heartbeat-timeout"] ?? HEARTBEAT.timeoutMs);
  if (timeoutMs >= 2 * intervalMs) return { intervalMs, timeoutMs };
  throw new Error(`--heartbeat-timeout (${timeoutMs}) must be at least twice --heartbeat-interval (${intervalMs}).`);
}
