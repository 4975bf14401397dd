import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { listenWebSocket } from "../../src/server/websocket.ts";
import { BIN, scratchFolders } from "../support/owner.ts";

export const TOKEN = "test-token";

/** A client in another process, over any channel. It keeps every message in `got`. */
export function outsideClient(write: (text: string) => void) {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const [got, methods, taken] = [[], new Map(), new Set()];
  const answers = new Map();
  const send = (message) => write(JSON.stringify(message));
  async function until(find) {
    while (!find()) await once(arrivals, "message");
    return find();
  }
  function ask(method: string, params?: unknown) {
    const id = methods.size + 1;
    methods.set(id, method);
    const answer = new Promise<any>((resolve) => answers.set(id, resolve));
    send({ id, method, params });
    return answer;
  }
  async function call(method: string, params?: unknown) {
    const { result, error } = await ask(method, params);
    if (error) throw new Error(error.message);
    return result;
  }
  return {
    got,
    /** The method of each request that it has sent, by id. */
    methods,
    write,
    send,
    ask,
    call,
    until,
    receive(text: string) {
      const message = JSON.parse(text);
      got.push(message);
      if (!message.method) answers.get(message.id)?.(message);
      arrivals.emit("message");
    },
    initialize: (capabilities = {}) => call("initialize", { clientInfo: { name: "test", version: "1" }, capabilities }),
    all: (method: string) => got.filter((message) => message.method === method).map(({ params }) => params),
    /** The oldest notification or request of this kind that has not been taken yet. */
    async next(method: string, matches = (_params: any) => true) {
      const message = await until(() =>
        got.find((each) => each.method === method && !taken.has(each) && matches(each.params)),
      );
      taken.add(message);
      return { ...message.params, id: message.id, answer: (result) => send({ id: message.id, result }) };
    },
  };
}

export async function listen(server, options = {}) {
  const warnings = [];
  const log = { info() {}, warn: (text) => warnings.push(text), error() {} };
  const listener = await listenWebSocket(server, { hostname: "127.0.0.1", port: 0, token: TOKEN, log, ...options });
  onTestFinished(() => listener.close());
  return { ...listener, warnings };
}

export async function webSocketClient(url: string, options = {}) {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${TOKEN}` }, ...options });
  onTestFinished(() => socket.terminate());
  const client = outsideClient((text) => socket.send(text));
  socket.on("message", (data: Buffer) => client.receive(data.toString()));
  const closed = new Promise((resolve) => socket.on("close", resolve));
  await once(socket, "open");
  return { ...client, socket, closed };
}

/** Starts the built `code-mode app-server`. */
export function appServer(args: string[], { folders = scratchFolders(), env = {} } = {}) {
  const child = spawn(path.join(BIN, "code-mode"), ["app-server", ...args], {
    cwd: folders.cwd,
    env: { PATH: "/usr/bin:/bin", HOME: folders.root, CODE_MODE_HOME: folders.home, ...env },
  });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  child.stdin.on("error", () => {});
  return {
    child,
    lines: createInterface({ input: child.stdout }),
    result: closed.then(([code]) => ({ code, stderr })),
    async said(pattern: RegExp) {
      while (!pattern.test(stderr)) await once(child.stderr, "data");
      return pattern.exec(stderr);
    },
  };
}

export function stdioClient({ child, lines }: ReturnType<typeof appServer>) {
  const client = outsideClient((text) => child.stdin.write(`${text}\n`));
  lines.on("line", (line) => client.receive(line));
  return client;
}
