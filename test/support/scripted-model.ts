// A model with no provider and no network, whose answers the test writes. `mock-model.ts` is the one behind a real SDK.
import { EventEmitter, on } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { AssistantPart, Message, Model, ModelProgress, ModelReply, ModelRequest } from "../../src/models/model.ts";
import { textOf } from "../../src/protocol/content.ts";
import type { CallId } from "../../src/protocol/ids.ts";

/** `args` is an object, or a string: the text of a freeform call, or else JSON that is sent as it is. */
type Call = [name: string, args: unknown];

/** Every provider refuses a history in which a call is not followed by exactly one result. */
function findUnpairedCall(messages: readonly Message[]) {
  const open = new Set<string>();
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.delete(message.callId)) return message.callId;
    } else if (open.size > 0) {
      break;
    } else {
      for (const part of message.content) if (part.type === "toolCall") open.add(part.id);
    }
  }
  return open.values().next().value;
}

/** A request that is held until the test answers it. */
export class ScriptedRequest {
  readonly instructions: string;
  readonly messages: readonly Message[];
  readonly toolNames: string[];
  /** The history as JSON, for matching what the model is told and in what order. */
  readonly sent: string;
  /** The text of the newest tool result, or "" if there is none. */
  readonly lastOutput: string;
  /** Aborts when the owner hangs up. */
  readonly signal: AbortSignal;
  readonly #tools: ModelRequest["tools"];
  readonly #onProgress: (progress: ModelProgress) => void;
  readonly #reply = Promise.withResolvers<ModelReply>();
  #text = "";

  constructor(
    { instructions, messages, tools }: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ) {
    this.instructions = instructions;
    this.messages = [...messages];
    this.toolNames = tools.map(({ name }) => name);
    this.sent = JSON.stringify(messages);
    this.lastOutput = textOf(messages.findLast((message) => message.role === "tool")?.content ?? []);
    this.signal = signal;
    this.#tools = tools;
    this.#onProgress = onProgress;
    const hangUp = () => this.#reply.reject(signal.reason);
    const forget = () => signal.removeEventListener("abort", hangUp);
    signal.addEventListener("abort", hangUp);
    this.#reply.promise.then(forget, forget);
  }

  get reply() {
    return this.#reply.promise;
  }

  /** Sends a piece of text, and leaves the reply open. */
  stream(delta: string) {
    this.#text += delta;
    this.#onProgress({ type: "text", delta });
  }

  /** As the providers' layer reports an attempt that failed. The request stays open for the next. */
  retry(cause: string, delayMs: number) {
    this.#text = "";
    this.#onProgress({ type: "retry", cause, delayMs });
  }

  say(text: string) {
    this.stream(text);
    this.calls([]);
  }

  exec(source: string) {
    this.call("exec", source);
  }

  call(name: string, args: unknown) {
    this.calls([[name, args]]);
  }

  /** Ends the reply with these calls. */
  calls(calls: Call[], stop: ModelReply["stop"] = "finished", lacksCall?: true) {
    const content = calls.map(([name, args]): AssistantPart => {
      const field = this.#tools.find((tool) => tool.name === name)?.freeformField;
      const inputJson =
        typeof args !== "string" ? JSON.stringify(args) : field ? JSON.stringify({ [field]: args }) : args;
      return { type: "toolCall", id: crypto.randomUUID() as CallId, name, inputJson };
    });
    if (this.#text) content.unshift({ type: "text", text: this.#text });
    this.#reply.resolve({ content, stop, lacksCall });
  }

  fail(error: Error) {
    this.#reply.reject(error);
  }
}

export class ScriptedModel implements Model {
  readonly id = "openai/gpt-5.5";
  /** Every request so far, answered or not. */
  readonly requests: ScriptedRequest[] = [];
  readonly #arrivals = new EventEmitter();
  readonly #queue = on(this.#arrivals, "request");

  async window() {
    return 400_000;
  }

  async respond(request: ModelRequest, onProgress: (progress: ModelProgress) => void, signal: AbortSignal) {
    signal.throwIfAborted();
    const held = new ScriptedRequest(request, onProgress, signal);
    this.requests.push(held);
    this.#arrivals.emit("request", held);
    return held.reply;
  }

  /** The next request. Rejects if a provider would refuse its history. */
  async next() {
    const [request]: ScriptedRequest[] = (await this.#queue.next()).value;
    // As over a network, clients have heard of all that led to the request by the time it arrives.
    await setImmediate();
    const unpaired = findUnpairedCall(request.messages);
    if (unpaired) throw new Error(`Call ${unpaired} does not have exactly one result: ${request.sent}`);
    return request;
  }
}
