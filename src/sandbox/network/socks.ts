// As much of SOCKS5 (RFC 1928) as an outgoing connection with no password needs.
import type { Socket } from "node:net";
import { type Endpoint, parseEndpoint } from "./addresses.ts";

export const SOCKS_VERSION = 5;
const CONNECT = 1;
const ADDRESS = { ipv4: 1, name: 3, ipv6: 4 };
const REPLY = { granted: 0, notAllowed: 2 };
const NO_PASSWORD = 0;

/** Reads exactly `count` bytes, and rejects if the connection ends first. */
export function readBytes(socket: Socket, count: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const check = (): void => {
      const bytes = count === 0 ? Buffer.alloc(0) : (socket.read(count) as Buffer | null);
      if (!bytes && !socket.readableEnded && !socket.destroyed) return;
      socket.off("readable", check).off("end", check).off("close", check);
      if (bytes?.length === count) resolve(bytes);
      else reject(new Error("The connection ended early."));
    };
    socket.on("readable", check).on("end", check).on("close", check);
    check();
  });
}

const readLengthPrefixed = async (socket: Socket): Promise<Buffer> =>
  readBytes(socket, (await readBytes(socket, 1)).readUInt8());

async function readHost(socket: Socket, type: number | undefined): Promise<string> {
  if (type === ADDRESS.ipv4) return (await readBytes(socket, 4)).join(".");
  if (type === ADDRESS.ipv6) return `[${(await readBytes(socket, 16)).toString("hex").replace(/.{4}(?!$)/g, "$&:")}]`;
  return type === ADDRESS.name ? (await readLengthPrefixed(socket)).toString() : "";
}

/** Carries on after the first byte, the version. Gives nothing for a request that we do not serve. */
export async function readSocksRequest(socket: Socket): Promise<Endpoint | undefined> {
  await readLengthPrefixed(socket);
  socket.write(Uint8Array.of(SOCKS_VERSION, NO_PASSWORD));
  const [, command, , type] = await readBytes(socket, 4);
  const host = await readHost(socket, type);
  const port = (await readBytes(socket, 2)).readUInt16BE();
  return command === CONNECT ? parseEndpoint(`${host}:${port}`, port) : undefined;
}

export function socksReply(granted: boolean): Uint8Array {
  return Uint8Array.of(SOCKS_VERSION, granted ? REPLY.granted : REPLY.notAllowed, 0, ADDRESS.ipv4, 0, 0, 0, 0, 0, 0);
}
