// The proxy that a command is given: HTTP, CONNECT and SOCKS5 on one port. It decides nothing; `dial` does.
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { ignore, messageOf } from "../../base/errors.ts";
import { parseEndpoint } from "./addresses.ts";
import { type Dial, notice, tunnel } from "./dial.ts";
import { listenOn, splice } from "./sockets.ts";
import { readSocksRequest, SOCKS_VERSION, socksReply, readBytes } from "./socks.ts";

export interface Proxy {
  port: number;
  close(): void;
}

const MALFORMED = { status: 400, why: notice("The proxy was not given a valid host and port.") };
const FOR_ONE_HOP = /^(host|connection|keep-alive|proxy-.*)$/i;

function endToEnd({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.filter((_, index) => !FOR_ONE_HOP.test(rawHeaders[index - (index % 2)] ?? ""));
}

async function serveConnect({ url = "" }: IncomingMessage, client: Duplex, head: Buffer, dial: Dial): Promise<void> {
  const endpoint = parseEndpoint(url, 443);
  const result = endpoint ? await tunnel({ ...endpoint, protocol: "https" }, dial) : MALFORMED;
  if ("why" in result) {
    client.end(`HTTP/1.1 ${result.status} ${STATUS_CODES[result.status]}\r\nConnection: close\r\n\r\n${result.why}`);
    client.resume();
    return;
  }
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  client.unshift(head);
  splice(client, result.socket);
}

async function serveRequest(incoming: IncomingMessage, response: ServerResponse, dial: Dial): Promise<void> {
  const fail = ({ status, why }: { status: number; why: string }): void => {
    if (response.headersSent) response.destroy();
    else response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(why);
  };
  const [, authority = "", rest = ""] = /^http:\/\/(?:[^/?@]*@)?([^/?]+)(.*)$/i.exec(incoming.url ?? "") ?? [];
  const endpoint = parseEndpoint(authority, 80);
  const result = endpoint ? await dial({ ...endpoint, protocol: "http" }) : MALFORMED;
  if ("why" in result) return fail(result);
  const { socket, upstream } = result;
  if (response.destroyed) return void socket.destroy();
  response.on("close", () => socket.destroy());

  const outgoing = request({
    method: incoming.method,
    path: (upstream ? `http://${authority}` : "") + (rest.startsWith("/") ? rest : `/${rest}`),
    // The host that was granted, whatever the header said.
    headers: [
      "Host",
      authority,
      "Connection",
      "close",
      ...endToEnd(incoming),
      ...Object.entries(upstream ?? {}).flat(),
    ],
    createConnection: () => socket.resume(),
  });
  outgoing.on("error", (error) => fail({ status: 502, why: notice(`${authority}: ${messageOf(error)}`) }));
  incoming.pipe(outgoing);
  const answer = await new Promise<IncomingMessage>((resolve) => outgoing.on("response", resolve));
  pipeline(answer, response.writeHead(answer.statusCode ?? 502, endToEnd(answer)), ignore);
}

async function serveSocks(client: Socket, dial: Dial): Promise<void> {
  const endpoint = await readSocksRequest(client);
  const result = endpoint && (await tunnel({ ...endpoint, protocol: "socks5_tcp" }, dial));
  client.write(socksReply(result?.socket !== undefined));
  if (result?.socket) splice(client, result.socket);
  else client.destroySoon();
}

/** Listens on a free port of `host`. */
export async function startProxy(host: string, dial: Dial): Promise<Proxy> {
  // A connection waits for as long as the person takes to answer.
  const http = createServer({ requestTimeout: 0, requireHostHeader: false }, (incoming, response) => {
    serveRequest(incoming, response, dial).catch(() => response.destroy());
  });
  http.on(
    "connect",
    (incoming, client, head) => void serveConnect(incoming, client, head, dial).catch(() => client.destroy()),
  );
  const serve = async (client: Socket): Promise<void> => {
    const first = await readBytes(client, 1);
    if (first[0] === SOCKS_VERSION) return serveSocks(client, dial);
    client.unshift(first);
    http.emit("connection", client);
    client.resume();
  };
  const server = await listenOn({ host, port: 0 }, (client) => void serve(client).catch(() => client.destroy()));
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}
