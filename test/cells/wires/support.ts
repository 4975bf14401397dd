import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { remoteHost } from "../../../src/cells/hosts/remote.ts";
import type { HostAccess, RemoteOptions } from "../../../src/cells/hosts/remote.ts";
import { openSession } from "../../host/harness.ts";

export const SCHEMES = ["ws", "grpc"] as const;
export const QUIET = { info() {}, warn() {}, error() {} };

export async function connectTo(url: string, access: HostAccess = {}, options?: RemoteOptions) {
  const connection = await remoteHost(url, async () => access, QUIET, options).connect(new AbortController().signal);
  return {
    ...connection,
    open: (tools?: Parameters<typeof openSession>[1]) => openSession(connection, tools),
    [Symbol.asyncDispose]: () => connection.close(),
  };
}

/** Connects, and gives what a trivial cell prints. */
export async function answerFrom(...destination: Parameters<typeof connectTo>) {
  await using connection = await connectTo(...destination);
  return await (await connection.open()).texts("text(6 * 7)");
}

/** Listens on a free loopback port, and counts its connections. */
export async function listen(server: net.Server) {
  const sockets: net.Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as net.AddressInfo;
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return { port, sockets, cut, [Symbol.dispose]: () => (cut(), void server.close()) };
}

/** A proxy to a loopback port that can stop passing bytes, or pass them slowly. */
export async function relayTo(port: number, bytesPerSecond = Infinity) {
  let stalled = false;
  const hostClosed = Promise.withResolvers<void>();
  function pass(from: net.Socket, to: net.Socket) {
    from.on("error", () => {}).on("close", () => stalled || to.destroy());
    from.on("data", (bytes) => {
      if (stalled) return;
      to.write(bytes);
      if (bytesPerSecond === Infinity) return;
      from.pause();
      setTimeout(() => from.resume(), (bytes.length / bytesPerSecond) * 1000);
    });
  }
  const server = net.createServer({ noDelay: true }, (client) => {
    const host = net.connect({ port, host: "127.0.0.1", noDelay: true }).on("close", () => hostClosed.resolve());
    pass(client, host);
    pass(host, client);
  });
  return { ...(await listen(server)), stall: () => (stalled = true), hostClosed: hostClosed.promise };
}

export function scratchFolder() {
  const folder = mkdtempSync(path.join(os.tmpdir(), "code-mode-wires-"));
  return {
    file: (name: string) => path.join(folder, name),
    [Symbol.dispose]: () => rmSync(folder, { recursive: true }),
  };
}

/** A self-signed certificate, which is its own CA. */
export function makeCertificate(names = "IP:127.0.0.1,DNS:localhost") {
  const folder = scratchFolder();
  const [cert, key] = [folder.file("cert.pem"), folder.file("key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=code-mode-test".split(" ");
  execFileSync("openssl", [...request, "-addext", `subjectAltName=${names}`, "-out", cert, "-keyout", key], {
    stdio: "pipe",
  });
  return { ...folder, cert, key, ca: readFileSync(cert, "utf8") };
}
