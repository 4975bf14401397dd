// An MCP server on both transports, written from the protocol and run by the test, so that it can also misbehave.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serve } from "../support/servers.ts";

export const TRANSPORTS = ["stdio", "http"] as const;
export const said = (words: unknown) => ({ content: [{ type: "text", text: String(words) }] });
export const never = () => new Promise<never>(() => {});

interface Channel {
  send: (message: object) => void;
  /** Writes text as it is. */
  print: (text: string) => void;
  /** Ends the process, or breaks the request's connection. */
  drop: () => void;
}

type Handler = (input: any, channel: Channel & { progress: (progress: number, message: string) => void }) => unknown;
type MockTool = Handler | { run: Handler; [field: string]: unknown };

export async function startMock(tools: Record<string, MockTool>, { pageSize = 1000 } = {}) {
  const events = new EventEmitter().setMaxListeners(0);
  const sessions = new Set<string>();
  let unknownSession = 404;
  const note = <Value>(list: Value[], value: Value) => events.emit("change", list.push(value));

  const mock = {
    tools,
    /** The answers to other requests, by method. A test may replace them. */
    methods: {
      initialize: ({ protocolVersion }) => ({
        protocolVersion,
        capabilities: { tools: { listChanged: true } },
        serverInfo: { name: "mock", version: "1" },
      }),
      ping: () => ({}),
      "tools/list"({ cursor = "0" }) {
        const listed = Object.entries(tools).map(([name, tool]) => ({
          name,
          inputSchema: { type: "object" },
          ...(typeof tool === "object" && tool),
        }));
        const end = Number(cursor) + pageSize;
        return { tools: listed.slice(Number(cursor), end), ...(end < listed.length && { nextCursor: String(end) }) };
      },
    } as Record<string, (params: any, channel: Channel) => unknown>,
    /** Sees each HTTP request first, and gives true if it has answered it. */
    intercept: (_request: IncomingMessage, _response: ServerResponse): boolean | Promise<boolean> => false,
    calls: [] as { id: number; name: string; arguments: any }[],
    /** Each message, as it was written. */
    received: [] as string[],
    cancelled: [] as number[],
    processes: [] as {
      pid: number;
      env: Record<string, string>;
      cwd: string;
      args: string[];
      ended: Promise<unknown>;
    }[],
    forgetSessions(status = 404) {
      sessions.clear();
      unknownSession = status;
    },
    async until<Found>(find: () => Found) {
      while (!find()) await once(events, "change");
      return find()!;
    },
  };

  async function receive(line: string, channel: Channel) {
    const { id, method, params = {} } = JSON.parse(line);
    note(mock.received, line);
    const send = (message: object) => channel.send({ jsonrpc: "2.0", ...message });
    if (method === "notifications/cancelled") note(mock.cancelled, params.requestId);
    if (id === undefined || method === undefined) return;
    const call = () => {
      note(mock.calls, { id, ...params });
      const tool = tools[params.name];
      const progress = (progress: number, message: string) =>
        send({ method: "notifications/progress", params: { ...params._meta, progress, total: 1000, message } });
      return (typeof tool === "object" ? tool.run : tool)(params.arguments, { ...channel, send, progress });
    };
    try {
      send({
        id,
        result: await (method === "tools/call" ? call() : mock.methods[method](params, { ...channel, send })),
      });
    } catch (error) {
      send({ id, error: { code: -32_602, message: (error as Error).message } });
    }
  }

  const pipes = createServer((socket) => {
    const channel = {
      send: (message) => socket.write(`${JSON.stringify(message)}\n`),
      print: (text) => socket.write(text),
      drop: () => socket.destroy(),
    };
    const ended = new Promise((resolve) => socket.on("close", resolve));
    const lines = createInterface(socket).on("error", () => {});
    lines.once("line", (hello) => {
      note(mock.processes, { ...JSON.parse(hello), ended });
      lines.on("line", (line) => void receive(line, channel));
    });
  });

  async function answer(request: IncomingMessage, response: ServerResponse) {
    if (await mock.intercept(request, response)) return;
    if (request.method !== "POST") return response.writeHead(405).end();
    const body = await text(request);
    const message = JSON.parse(body);
    const session = message.method === "initialize" ? randomUUID() : String(request.headers["mcp-session-id"]);
    if (message.method === "initialize") sessions.add(session);
    if (!sessions.has(session)) return response.writeHead(unknownSession).end();
    const headers = { "content-type": "text/event-stream", "mcp-session-id": session };
    response.writeHead(message.id === undefined || !message.method ? 202 : 200, headers).flushHeaders();
    const send = (each: object) => response.write(`data: ${JSON.stringify(each)}\n\n`);
    await receive(body, { send, print: (each) => response.write(each), drop: () => response.destroy() });
    return response.end();
  }
  const web = createHttpServer({ keepAliveTimeout: 0 }, (request, response) => {
    answer(request, response).catch(() => response.destroy());
  });
  onTestFinished(() => web.closeAllConnections());

  return Object.assign(mock, {
    stdio: {
      command: process.execPath,
      args: [path.join(import.meta.dirname, "bridge.ts"), String(await serve(pipes))],
    },
    http: { url: `http://127.0.0.1:${await serve(web)}/mcp` },
  });
}

export type Mock = Awaited<ReturnType<typeof startMock>>;

/** A server of the 2026 protocol, which refuses the handshake. */
export async function startStateless(capabilities = {}) {
  const complete = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
  const mock = await startMock({ ping: () => ({ ...said("pong"), resultType: "complete" }) });
  const list = mock.methods["tools/list"];
  mock.methods.initialize = () => Promise.reject(new Error("Missing _meta"));
  mock.methods["server/discover"] = () => ({
    ...complete,
    supportedVersions: ["2026-07-28"],
    capabilities: { tools: capabilities },
  });
  mock.methods["tools/list"] = (...request) => ({ ...complete, ...(list(...request) as object) });
  return mock;
}
