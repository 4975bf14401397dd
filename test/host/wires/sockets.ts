import { once } from "node:events";
import net from "node:net";
import { WebSocket } from "ws";

export const dial = (port: number) =>
  net
    .connect(port, "127.0.0.1")
    .on("error", () => {})
    .resume();
export const closed = (emitter: NodeJS.EventEmitter) => new Promise((resolve) => emitter.once("close", resolve));

/** A JSON-RPC client on a plain WebSocket, past its `initialize`. */
export async function rawClient(url: string, protocol = 1) {
  const socket = new WebSocket(url).on("error", () => {});
  await once(socket, "open");
  let id = 0;
  const send = (method: string, params: object) =>
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params }));
  const request = async (method: string, params: object) => (
    send(method, params),
    JSON.parse((await once(socket, "message"))[0])
  );
  await request("initialize", { protocol, version: "9.9.9", capabilities: [] });
  return { socket, request };
}
