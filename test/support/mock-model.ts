import { EventEmitter, on, once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { chatRules, geminiRules, messagesRules, responsesRules, type Rules, sharedRules } from "./mock-model-rules.ts";
import { gemini, messages } from "./mock-model-vendors.ts";
import { chatCompletions, responses, type Step, type Stop, type Wire, type WireUsage } from "./mock-model-wire.ts";

/** `args` is an object, or a string that is sent as it is: broken JSON, or the text of a freeform call. */
type MockCall = { name: string; args: unknown } | [name: string, args: unknown];

/** An answer in progress. */
interface MockStream {
  /** One whole thought. */
  reason(text: string): void;
  text(delta: string): void;
  exec(source: string): void;
  /** The start of a cell, whose call stays open for more. */
  draft(source?: string): { write(delta: string): void; end(): void };
  call(name: string, args: unknown): void;
  /** By default the usage is the request's `tokens`, none cached, and 10 for the answer. */
  end(stop?: Stop, usage?: Partial<WireUsage>): void;
  /** Drops the connection with the answer unfinished. */
  cut(): void;
}

/** A request that is held until the test answers it. */
export interface MockRequest {
  body: any;
  headers: IncomingHttpHeaders;
  toolNames: string[];
  /** Its size by the mock's count. */
  tokens: number;
  /** The text of the newest tool result, or "" if there is none. */
  lastOutput: string;
  /** Resolves when the client hangs up, or the answer is over. */
  closed: Promise<void>;
  say(text: string): void;
  /** Calls `exec` in the way that the request declared it: freeform, or as a function. */
  exec(source: string): void;
  call(name: string, args: unknown): void;
  calls(calls: MockCall[]): void;
  stream(): MockStream;
  fail(status: number, message: string, extra?: { code?: string; headers?: Record<string, string> }): void;
}

export interface MockModel extends AsyncDisposable {
  /** Ends in `/v1`. */
  url: string;
  /** Every request so far, answered or not. */
  requests: MockRequest[];
  /** Why each refused request was refused. */
  refusals: string[];
  /** By model name. A larger request is refused in the provider's words, and `next` passes it over. */
  windows: Record<string, number>;
  /** Answers for other paths, such as a list of models. */
  pages: Record<string, () => unknown>;
  /** The next request. Rejects if it was refused for breaking one of its provider's rules. */
  next(): Promise<MockRequest>;
}

function lastOutputOf(history: Step[]): string {
  const output: any = history.findLast((step) => step !== "other" && "result" in step)?.output ?? "";
  return typeof output === "string" ? output : output.flatMap(({ text }) => text ?? []).join("\n");
}

/** Four bytes a token, but 1,000 for any long image. */
const tokensOf = (body: unknown) =>
  Math.ceil(JSON.stringify(body).replace(/iVBORw0KGgo[\w+/]{4000,}/g, "x".repeat(4000)).length / 4);

interface Arrival {
  wire: Wire;
  model: string;
  body: any;
  headers: IncomingHttpHeaders;
  response: ServerResponse;
  serial: number;
}

function openStream({ wire, model, body, response, serial }: Arrival): MockStream {
  response.writeHead(200, { "content-type": "text/event-stream" });
  const send = (event) => void response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  const answer = wire.answer(send, serial, model);
  const declared = (name: string) => wire.tools(body).find((tool) => tool.name === name);
  let calls = 0;
  const isFreeform = (name: string) => declared(name) !== undefined && !declared(name)?.parameters;
  const sourceField = declared("exec")?.parameters?.required[0] ?? "source";
  const begin = (name: string) => {
    const writer = answer.call({ id: `call_${serial}_${++calls}`, name, freeform: isFreeform(name) });
    let whole = "";
    const write = (delta: string) => {
      whole += delta;
      writer.write?.(delta);
    };
    return { write, end: () => writer.end?.(whole) };
  };
  const call = (name: string, args: any) => {
    const input = begin(name);
    input.write(
      typeof args === "string" ? args : isFreeform(name) ? String(Object.values(args)[0]) : JSON.stringify(args),
    );
    input.end();
  };
  const draft = (source = "") => {
    const input = begin("exec");
    if (isFreeform("exec")) {
      input.write(source);
      return input;
    }
    const write = (delta: string) => input.write(JSON.stringify(delta).slice(1, -1));
    input.write(`{"${sourceField}":"`);
    write(source);
    const end = () => {
      input.write('"}');
      input.end();
    };
    return { write, end };
  };
  return {
    call,
    reason: (text) => answer.reason(text),
    text: (delta) => answer.text(delta),
    exec: (source) => call("exec", { [sourceField]: source }),
    draft,
    end(stop = "finished", usage = {}) {
      answer.end(stop, { input: tokensOf(body), cached: 0, output: 10, ...usage });
      response.end();
    },
    cut: () => void response.socket?.end(),
  };
}

function hold(arrival: Arrival) {
  const { wire, body, headers, response } = arrival;
  const stream = () => openStream(arrival);
  const answer = (write: (stream: MockStream) => void) => {
    const opened = stream();
    write(opened);
    opened.end();
  };
  return {
    body,
    headers,
    toolNames: wire.tools(body).map(({ name }) => name),
    tokens: tokensOf(body),
    lastOutput: lastOutputOf(wire.history(body)),
    closed: new Promise((resolve) => response.once("close", resolve)),
    stream,
    say: (text) => answer((to) => to.text(text)),
    exec: (source) => answer((to) => to.exec(source)),
    call: (name, args) => answer((to) => to.call(name, args)),
    calls: (calls) =>
      answer((to) => calls.forEach((call) => (Array.isArray(call) ? to.call(...call) : to.call(call.name, call.args)))),
    fail(status, message, { code, headers } = {}) {
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(
        JSON.stringify({ type: "error", error: { type: "error", status: "ERROR", message, code: code ?? null } }),
      );
    },
  } satisfies MockRequest;
}

const APIS: [path: RegExp, Wire, Rules][] = [
  [/^\/v1\/responses$/, responses, responsesRules],
  [/^\/v1\/chat\/completions$/, chatCompletions, chatRules],
  [/^\/v1\/messages$/, messages, messagesRules],
  [/^\/v1\/models\/(.+):streamGenerateContent/, gemini, geminiRules],
];

/** A model on loopback that speaks each provider's API and holds requests to its rules. The test writes its answers. */
export async function startMockModel(): Promise<MockModel> {
  const requests: MockRequest[] = [];
  const { refusals, windows, pages }: Pick<MockModel, "refusals" | "windows" | "pages"> = {
    refusals: [],
    windows: {},
    pages: {},
  };
  const arrivals = new EventEmitter();
  const queue = on(arrivals, "request", { close: ["close"] });

  const server = createServer((request, response) => {
    const { url = "", headers } = request;
    if (pages[url]) return void response.end(JSON.stringify(pages[url]()));
    const [path, wire, rules] = APIS.find(([each]) => each.test(url)) ?? [];
    if (!path || !wire || !rules) return void response.writeHead(404).end();
    void json(request).then(
      (body: any) => {
        const model = path.exec(url)?.[1] ?? body.model;
        const held = hold({ wire, model, body, headers, response, serial: requests.length + 1 });
        const [fault] = [...sharedRules(wire, body), ...rules(body, model)];
        const tooLong = held.tokens > windows[model] ? wire.tooLong(held.tokens, windows[model]) : undefined;
        const refusal = fault ?? tooLong;
        requests.push(held);
        if (refusal) {
          refusals.push(refusal);
          held.fail(400, refusal);
        }
        if (fault || !tooLong) arrivals.emit("request", held, fault);
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    refusals,
    windows,
    pages,
    async next() {
      const { value, done } = await queue.next();
      // Nobody is left to tell once the mock is disposed.
      if (done) return new Promise<never>(() => {});
      if (value[1]) throw new Error(`The mock model refused a request: ${value[1]}`);
      return value[0];
    },
    async [Symbol.asyncDispose]() {
      arrivals.emit("close");
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}
