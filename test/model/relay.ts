import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { longFetch } from "../../src/os/long-fetch.ts";
import { serve } from "../support/servers.ts";

/** Stands between the product and a real server, and keeps each chat. `amend` replaces fields of each. */
export async function startRelay(origin: string, amend: (body: any, earlier: number) => object = () => ({})) {
  const chats: { body: any; status: number; reply: string }[] = [];
  async function respond(request: IncomingMessage, response: ServerResponse) {
    const sent = await text(request);
    const body = request.url.includes("/chat") ? JSON.parse(sent) : undefined;
    const amended = body ? JSON.stringify({ ...body, ...amend(body, chats.length) }) : sent;
    const answer = await longFetch(new URL(request.url, origin), {
      method: request.method,
      body: amended || undefined,
    });
    const chat = { body, status: answer.status, reply: "" };
    if (body) chats.push(chat);
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "text/plain" });
    for await (const piece of answer.body.pipeThrough(new TextDecoderStream())) {
      chat.reply += piece;
      response.write(piece);
    }
    response.end();
  }
  const server = createServer((request, response) => void respond(request, response));
  return { url: `http://127.0.0.1:${await serve(server)}/v1`, chats };
}
