import { randomUUID } from "node:crypto";
import type {
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
  LanguageModelV4ToolCall,
  LanguageModelV4Usage,
  SharedV4ProviderMetadata,
} from "@ai-sdk/provider";
import { CallId } from "../protocol/ids.ts";
import { MESSAGE_FIELDS } from "./chat-reasoning.ts";
import { BrokenReply, overflowIn } from "./faults.ts";
import type { AssistantPart, ModelProgress, ModelReply, ModelTool, ToolCall } from "./model.ts";
import { fieldReader } from "./partial-json.ts";
import { inputJsonOf } from "./streams/call-input.ts";

/** Several times the most that any model writes in one reply. A local server may loop for ever. */
const MAX_REPLY_CHARACTERS = 4_000_000;

type Prose = Exclude<AssistantPart, ToolCall>;
type ProseEvent = Extract<LanguageModelV4StreamPart, { type: `${Prose["type"]}-${"start" | "delta" | "end"}` }>;

function keepMetadata(part: AssistantPart, metadata: SharedV4ProviderMetadata | undefined): void {
  for (const [provider, fields] of Object.entries(metadata ?? {})) {
    for (const [name, value] of Object.entries(fields)) {
      // The trip through JSON drops what is undefined, which a journal cannot hold.
      if (value === undefined || value === null) continue;
      ((part.providerData ??= {})[provider] ??= {})[name] = JSON.parse(JSON.stringify(value));
    }
  }
}

/** Each server has its own words for an ordinary end. Any other, such as `abort` or `OTHER`, means half a reply. */
const ORDINARY_END = /^(?:$|stop|end|eo[st]|tool|function|complete|finish|done)/i;

/** Undefined for a reply that broke off. */
function stopOf({ unified, raw }: LanguageModelV4FinishReason, hasCalls: boolean): ModelReply["stop"] | undefined {
  // With calls, the request that brings their results continues the reply anyway.
  if (raw === "pause_turn") return hasCalls ? "finished" : "paused";
  // The SDK takes a full window for the output limit, but only a compaction helps with it.
  if (unified === "length" && !overflowIn(raw ?? "")) return "length";
  if (unified === "content-filter") return "filtered";
  const isOrdinary = raw === undefined ? unified === "stop" || unified === "tool-calls" : ORDINARY_END.test(raw);
  return isOrdinary ? "finished" : undefined;
}

/** Servers that count nothing send zeros. */
function usageOf({ inputTokens, outputTokens }: LanguageModelV4Usage): ModelReply["usage"] {
  const count = (tokens = 0): number => (tokens > 0 && tokens < 2 ** 32 ? Math.round(tokens) : 0);
  if (count(inputTokens.total) === 0) return undefined;
  return {
    inputTokens: count(inputTokens.total),
    cachedInputTokens: Math.min(count(inputTokens.cacheRead), count(inputTokens.total)),
    ...(count(inputTokens.cacheWrite) > 0 && { cacheWriteTokens: count(inputTokens.cacheWrite) }),
    outputTokens: count(outputTokens.total),
  };
}

/** Builds one reply from an SDK's stream. */
export class ReplyBuilder {
  readonly #tools: readonly ModelTool[];
  readonly #freeformFields: ReadonlyMap<string, string>;
  readonly #onProgress: (progress: ModelProgress) => void;
  readonly #content: AssistantPart[] = [];
  readonly #open = new Map<string, Prose>();
  readonly #callIds = new Set<string>();
  #characters = 0;
  #source: { callId: string; read(delta: string): string } | undefined;

  constructor(
    tools: readonly ModelTool[],
    freeformFields: ReadonlyMap<string, string>,
    onProgress: (progress: ModelProgress) => void,
  ) {
    this.#tools = tools;
    this.#freeformFields = freeformFields;
    this.#onProgress = onProgress;
  }

  /** Gives the reply once it is complete, and throws if the stream reports a failure. */
  add(event: LanguageModelV4StreamPart): ModelReply | undefined {
    if ("delta" in event && (this.#characters += event.delta.length) > MAX_REPLY_CHARACTERS) return this.#end("length");
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        this.#addProse("text", event);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.#addProse("reasoning", event);
        break;
      case "tool-input-start":
        this.#watchSource(event.id, event.toolName);
        break;
      case "tool-input-delta": {
        const source = event.id === this.#source?.callId ? this.#source : undefined;
        const delta = source ? source.read(event.delta) : event.delta;
        if (delta) this.#onProgress({ type: source ? "source" : "input", delta });
        break;
      }
      case "tool-call":
        // A gateway may add tools of its own, such as a web search, and has run those calls itself.
        if (!event.providerExecuted) this.#addCall(event);
        break;
      case "error":
        throw event.error;
      case "finish": {
        const [{ raw }, usage] = [event.finishReason, usageOf(event.usage)];
        const stop = stopOf(event.finishReason, this.#callIds.size > 0);
        if (!stop) throw new BrokenReply(raw ? `The reply ended with ${raw}.` : undefined, usage);
        const reply = this.#end(stop);
        const [last, fields] = [reply.content.at(-1), event.providerMetadata?.[MESSAGE_FIELDS]];
        if (last && fields) keepMetadata(last, { [MESSAGE_FIELDS]: fields });
        const lacksCall = this.#callIds.size === 0 && /^(?:tool|function)/i.test(raw ?? "");
        return { ...reply, ...(lacksCall && { lacksCall }), usage };
      }
      default:
    }
    return undefined;
  }

  #bareFieldOf(toolName: string): string | undefined {
    return this.#tools.find(({ name }) => name === toolName)?.freeformField;
  }

  #watchSource(callId: string, toolName: string): void {
    const field = this.#bareFieldOf(toolName);
    if (field === undefined) return;
    this.#source ??= { callId, read: this.#freeformFields.has(toolName) ? (delta) => delta : fieldReader(field) };
  }

  #addProse(type: Prose["type"], event: ProseEvent): void {
    const key = `${type} ${event.id}`;
    const part: Prose = this.#open.get(key) ?? { type, text: "" };
    if (!this.#open.has(key)) this.#content.push(part);
    this.#open.set(key, part);
    keepMetadata(part, event.providerMetadata);
    if ("delta" in event && event.delta) {
      // A summary of reasoning comes as several parts, each a paragraph.
      const before = this.#content.at(-2);
      const gap = type === "reasoning" && part.text === "" && before?.type === type && before.text ? "\n\n" : "";
      part.text += event.delta;
      this.#onProgress({ type, delta: gap + event.delta });
    }
    if (event.type.endsWith("-end")) this.#open.delete(key);
  }

  #addCall({ toolCallId, toolName, input, providerMetadata }: LanguageModelV4ToolCall): void {
    // Some local servers give every call the same id, or none.
    const given = this.#callIds.has(toolCallId) ? undefined : CallId.safeParse(toolCallId).data;
    const id = given ?? CallId.parse(randomUUID());
    this.#callIds.add(id);
    // The SDK gives a freeform call's text as a JSON string.
    const field = input.startsWith('"') ? this.#freeformFields.get(toolName) : undefined;
    const inputJson =
      field === undefined ? inputJsonOf(input, this.#bareFieldOf(toolName)) : `{${JSON.stringify(field)}:${input}}`;
    const call: ToolCall = { type: "toolCall", id, name: toolName, inputJson };
    keepMetadata(call, providerMetadata);
    this.#content.push(call);
  }

  #end(stop: ModelReply["stop"]): ModelReply {
    return {
      content: this.#content.filter((part) => part.type === "toolCall" || part.text || part.providerData),
      stop,
    };
  }
}
