import { HOST_LIMITS, mebibytes } from "../../src/protocol/host/limits.ts";
import { tell } from "./bridge.ts";
import { apply, defineProperty, Error, parse, Promise, RangeError, table, toJson } from "./intrinsics.ts";
import { watchRejections } from "./rejections.ts";
import { isOver } from "./web/service.ts";

interface Call {
  tool: number;
  name: string;
  /** Dropped once it is sent. */
  inputJson: string | undefined;
  inputChars: number;
  /** As much of a long string as has come ahead of the answer. */
  text: string;
  /** Made at the call, so that a failure points to the calling line. */
  site: { stack?: string };
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** If the tools' names are longer than this in all, each function is made at first use, to keep a cell's start quick. */
const LAZY_NAME_CHARS = 2048;

// oxlint-disable-next-line typescript/unbound-method -- It uses no `this`.
const { captureStackTrace } = Error;
const unanswered = table<Call>();
let maxOpen: number;
let [made, sent, answered, openChars] = [0, 0, 0, 0];

function caller(name: string, tool: number): unknown {
  return function call(input: unknown): Promise<unknown> {
    const inputJson = input === undefined ? undefined : toJson(input, `The input of tools.${name}`);
    if (inputJson !== undefined && isOver(HOST_LIMITS.callInputBytes, inputJson)) {
      const limit = mebibytes(HOST_LIMITS.callInputBytes);
      throw new RangeError(`The input of tools.${name} is over the limit of ${limit}. Send less at a time.`);
    }
    const site = table<string>();
    captureStackTrace(site, call);
    if (made - sent >= HOST_LIMITS.cellWaitingCalls) tell("overflow");
    return new Promise((resolve, reject) => {
      unanswered[++made] = {
        tool,
        name,
        inputJson,
        inputChars: inputJson?.length ?? 0,
        text: "",
        site,
        resolve,
        reject,
      };
      sendWaiting();
    });
  };
}

export function makeTools(toolNames: string, maxOpenCalls: number): unknown {
  maxOpen = maxOpenCalls;
  const tools = table<unknown>();
  function withAll(): typeof tools {
    if (toolNames !== "") toolNames.split(",").forEach((name, at) => (tools[name] ??= caller(name, at)));
    return tools;
  }
  if (toolNames.length < LAZY_NAME_CHARS) return withAll();

  function withOne(name: string | symbol): typeof tools {
    if (typeof name !== "string" || name in tools || name.includes(",")) return tools;
    const start = `,${toolNames},`.indexOf(`,${name},`);
    if (start >= 0) tools[name] = caller(name, toolNames.slice(0, start).split(",").length - 1);
    return tools;
  }
  return new Proxy(tools, {
    get: (_, name) => Reflect.get(withOne(name), name),
    has: (_, name) => name in withOne(name),
    getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(withOne(name), name),
    ownKeys: () => Reflect.ownKeys(withAll()),
    preventExtensions: () => Reflect.preventExtensions(withAll()),
  });
}

/** Sends the queued calls that the limits allow. The rest stay in the isolate, and count against the cell's memory. */
function sendWaiting(): void {
  const message: unknown[] = ["calls", sent + 1];
  let last = sent;
  let chars = openChars;
  while (last < made && last - answered < maxOpen && chars < HOST_LIMITS.openInputChars) {
    const call = unanswered[++last] as Call;
    message[message.length] = call.tool;
    message[message.length] = call.inputJson;
    chars += call.inputChars;
  }
  if (last === sent) return;
  apply(tell, undefined, message);
  // Updated last, because a cell that is about to overflow its stack may throw while sending.
  openChars = chars;
  while (sent < last) (unanswered[++sent] as Call).inputJson = undefined;
}

function take(id: number): Call {
  const call = unanswered[id] as Call;
  delete unanswered[id];
  answered++;
  openChars -= call.inputChars;
  return call;
}

function fail(call: Call, message: string): void {
  const error = new Error(message);
  const stack = `${call.site.stack}`;
  const frames = stack.indexOf("\n");
  error.stack = `Error: ${message}${frames < 0 ? "" : stack.slice(frames)}`;
  // An error is `{}` as JSON, which would hide every reason in a stored or stringified `Promise.allSettled`.
  defineProperty(error, "toJSON", { value: () => message, configurable: true, writable: true });
  watchRejections();
  call.reject(error);
}

function resolveCall(id: number, json: string): void {
  const call = take(id);
  try {
    call.resolve(call.text === "" ? parse(json) : call.text + (parse(json) as string));
  } catch {
    fail(call, `tools.${call.name} gave a result that is not JSON.`);
  }
}

export function answerCalls(...answers: (number | string)[]): void {
  for (let at = 0; at < answers.length; at += 2) {
    const id = answers[at] as number;
    const text = answers[at + 1] as string;
    if (id > 0) resolveCall(id, text);
    else fail(take(-id), text);
  }
  sendWaiting();
}

export function answerText(id: number, text: string): void {
  (unanswered[id] as Call).text += text;
}

export function hasOpenCalls(): boolean {
  return answered < made;
}

/** Names the first call that is still unanswered, and how many there are. */
export function reportUnawaitedCalls(): void {
  for (const id in unanswered) {
    const { tool, site } = unanswered[id] as Call;
    return tell("unawaited", made - answered, tool, `${site.stack}`);
  }
}
