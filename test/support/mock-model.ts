import { EventEmitter, on, once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { chatCompletions, responses, type Step, type Wire } from "./mock-model-wire.ts";

/** `args` is an object, or a string that is sent as it is: broken JSON, or the text of a freeform call. */
type MockCall = { name: string; args: unknown } | [name: string, args: unknown];

/** An answer in progress. */
interface MockStream {
  /** One whole thought. */
  reason(text: string): void;
  text(delta: string): void;
  exec(source: string): void;
  call(name: string, args: unknown): void;
  end(stop?: "finished" | "length"): void;
  /** Drops the connection with the answer unfinished. */
  cut(): void;
}

/** A request that is held until the test answers it. */
export interface MockRequest {
  body: any;
  headers: IncomingHttpHeaders;
  toolNames: string[];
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
  /** The next request. Rejects if it was refused for a call without exactly one result. */
  next(): Promise<MockRequest>;
}

function pairingFault(history: Step[]): string | undefined {
  const [seen, open] = [new Set<string>(), new Map<string, string>()];
  for (const step of [...history, "other" as const]) {
    if (step === "other") {
      if (open.size > 0) return `No tool output found for call ${[...open.keys()].join(", ")}.`;
    } else if ("call" in step) {
      if (seen.has(step.call)) return `Duplicate call id ${step.call}.`;
      seen.add(step.call);
      open.set(step.call, step.kind);
    } else if (open.get(step.result) === step.kind) {
      open.delete(step.result);
    } else {
      return `No open ${step.kind} found for the output of call ${step.result}.`;
    }
  }
  return undefined;
}

function lastOutputOf(history: Step[]): string {
  const output: any = history.findLast((step) => step !== "other" && "result" in step)?.output ?? "";
  return typeof output === "string" ? output : output.flatMap(({ text }) => text ?? []).join("\n");
}

function openStream(wire: Wire, body: any, response: ServerResponse, serial: number): MockStream {
  response.writeHead(200, { "content-type": "text/event-stream" });
  const send = (event) => void response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  const answer = wire.answer(send, serial);
  const declared = (name: string) => wire.tools(body).find((tool) => tool.name === name);
  let calls = 0;
  const call = (name: string, args: any) => {
    const freeform = declared(name) !== undefined && !declared(name)?.parameters;
    const input = typeof args === "string" ? args : freeform ? String(Object.values(args)[0]) : JSON.stringify(args);
    answer.call({ id: `call_${serial}_${++calls}`, name, input, freeform });
  };
  return {
    call,
    reason: (text) => answer.reason(text),
    text: (delta) => answer.text(delta),
    exec: (source) => call("exec", { [declared("exec")?.parameters?.required[0] ?? "source"]: source }),
    end(stop = "finished") {
      answer.end(stop);
      response.end();
    },
    cut: () => void response.socket?.end(),
  };
}

function hold(wire: Wire, body: any, headers: IncomingHttpHeaders, response: ServerResponse, serial: number) {
  const stream = () => openStream(wire, body, response, serial);
  const answer = (write: (stream: MockStream) => void) => {
    const opened = stream();
    write(opened);
    opened.end();
  };
  return {
    body,
    headers,
    toolNames: wire.tools(body).map(({ name }) => name),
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
      response.end(JSON.stringify({ error: { message, code } }));
    },
  } satisfies MockRequest;
}

const WIRES: Record<string, Wire> = { "/v1/responses": responses, "/v1/chat/completions": chatCompletions };

/** A model on loopback that speaks OpenAI's Responses API and Chat Completions. The test writes its answers. */
export async function startMockModel(): Promise<MockModel> {
  const requests: MockRequest[] = [];
  const arrivals = new EventEmitter();
  const queue = on(arrivals, "request", { close: ["close"] });

  const server = createServer((request, response) => {
    const wire = WIRES[request.url ?? ""];
    if (!wire) return void response.writeHead(404).end();
    void json(request).then(
      (body) => {
        const held = hold(wire, body, request.headers, response, requests.length + 1);
        const fault = pairingFault(wire.history(body));
        if (fault) held.fail(400, fault);
        requests.push(held);
        arrivals.emit("request", held, fault);
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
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
