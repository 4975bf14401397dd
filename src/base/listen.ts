// What the host and the app server share when they listen on a port.

import { codeOf, messageOf } from "./errors.ts";

interface HttpReply {
  status: number;
  message: string;
}

/** Browsers send `Origin` and our clients never do, so this keeps every web page out, even on loopback. */
const FROM_BROWSER: HttpReply = { status: 403, message: "Requests with an Origin header are refused." };
const WRONG_TOKEN: HttpReply = { status: 401, message: "The bearer token is missing or wrong." };

/** A constant-time comparison: how long it takes depends on `given` alone, and reveals nothing of the token. */
function isToken(given: string, token: string): boolean {
  let difference = given.length ^ token.length;
  for (let at = 0; at < given.length; at++) difference |= given.charCodeAt(at) ^ token.charCodeAt(at % token.length);
  return difference === 0;
}

/** Gives the refusal, if there is one. */
export type AccessCheck = (hasOrigin: boolean, authorization: string | undefined) => HttpReply | undefined;

export function accessCheck(token: string | undefined): AccessCheck {
  return (hasOrigin, authorization) => {
    if (hasOrigin) return FROM_BROWSER;
    if (token === undefined) return undefined;
    const given = /^bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
    return given !== undefined && isToken(given, token) ? undefined : WRONG_TOKEN;
  };
}

/** The parts of Node's request, response and socket that are needed here. */
interface HttpRequest {
  method?: string | undefined;
  url?: string | undefined;
  headers: { origin?: string | undefined; authorization?: string | undefined };
}

interface HttpResponse {
  writeHead(status: number, headers: Record<string, string>): { end(text: string): unknown };
}

interface UpgradeSocket {
  end(text: string): unknown;
  resume(): unknown;
}

/** Answers plain HTTP, with no token needed. `unready` gives the reason why new work should go elsewhere, if there is one. */
export function healthCheck(
  what: string,
  unready = (): string | undefined => undefined,
): (request: HttpRequest, response: HttpResponse) => void {
  const replyTo = ({ method, url = "", headers }: HttpRequest): HttpReply => {
    if (headers.origin !== undefined) return FROM_BROWSER;
    const path = method === "GET" || method === "HEAD" ? url.replace(/\?.*/, "") : undefined;
    const why = path === "/readyz" ? unready() : undefined;
    if (path === "/healthz" || path === "/readyz") return { status: why ? 503 : 200, message: why ?? "ok" };
    return { status: 404, message: `This is ${what}. Over plain HTTP it answers only GET /healthz and /readyz.` };
  };
  return (request, response) => {
    const { status, message } = replyTo(request);
    response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(`${message}\n`);
  };
}

/** Whether an upgrade to WebSocket may go on. If not, the refusal has been sent. */
export function admitUpgrade(check: AccessCheck, { headers }: HttpRequest, socket: UpgradeSocket): boolean {
  const refusal = check(headers.origin !== undefined, headers.authorization);
  if (!refusal) return true;
  const phrase = refusal === WRONG_TOKEN ? "Unauthorized" : "Forbidden";
  socket.end(`HTTP/1.1 ${refusal.status} ${phrase}\r\nConnection: close\r\n\r\n${refusal.message}\n`);
  socket.resume();
  return false;
}

/** `hostname` is as in a URL: IPv6 is in brackets. */
export interface ListenAddress {
  hostname: string;
  port: number;
}

/** Takes `SCHEME://IP:PORT` in lower case. A name is refused, since it could lead anywhere. */
export function parseListenUrl(url: string): (ListenAddress & { scheme: string }) | undefined {
  const [, scheme, ip, port] =
    /^(\w+):\/\/((?:(?:0|[1-9]\d*)\.){3}(?:0|[1-9]\d*)|\[[\da-f:.]+\]):(\d+)\/?$/.exec(url) ?? [];
  const hostname = scheme && URL.parse(`http://${ip}`)?.hostname;
  return hostname && Number(port) <= 65_535 ? { scheme, hostname, port: Number(port) } : undefined;
}

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "The port is in use. Stop what is using it, or choose another port (0 picks a free one).",
  EACCES: "This user may not use that port. Choose one above 1023.",
  EADDRNOTAVAIL: "This machine has no such address. Choose one of its own.",
};

export function cannotListen({ hostname, port }: ListenAddress, cause: unknown): string {
  const why = LISTEN_FAULTS[codeOf(cause) ?? ""] ?? messageOf(cause);
  return `Cannot listen on ${hostname}:${port}. ${why}`;
}
