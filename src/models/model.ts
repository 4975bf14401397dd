import * as z from "zod";
import type { Settings } from "../protocol/app/settings.ts";
import type { TokenCounts } from "../protocol/app/usage.ts";
import { ImageContent, TextContent } from "../protocol/content.ts";
import { CallId } from "../protocol/ids.ts";
import type { CatalogEntry } from "./catalog/catalog.ts";
import type { Refusals } from "./refusals.ts";
import type { JsonSchema } from "./schemas/json-schema.ts";

/** What a provider wants sent back with a part, such as a reasoning signature. Only its own model gets it. */
const providerData = z.record(z.string(), z.record(z.string(), z.json())).optional();

export const ToolCall = z.object({
  type: z.literal("toolCall"),
  id: CallId,
  name: z.string(),
  /** The arguments as JSON text, which may be broken. A freeform call is `{"<field>": text}` here too. */
  inputJson: z.string(),
  providerData,
});
export type ToolCall = z.infer<typeof ToolCall>;

export const AssistantPart = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string(), providerData }),
  z.object({ type: z.literal("reasoning"), text: z.string(), providerData }),
  ToolCall,
]);
export type AssistantPart = z.infer<typeof AssistantPart>;

/** The text of a reply, without its reasoning and its calls. */
export const saidIn = (content: readonly AssistantPart[]): string =>
  content.map((part) => (part.type === "text" ? part.text : "")).join("");

export const ModelContent = z.discriminatedUnion("type", [TextContent, ImageContent]);
export type ModelContent = z.infer<typeof ModelContent>;

/** The one history type. Each call is followed by exactly one `tool` message before any other role speaks. */
export const Message = z.discriminatedUnion("role", [
  /** `notice`: the words are ours, not the person's. `aboutReply`: they respond to the reply before them. */
  z.object({
    role: z.literal("user"),
    content: z.array(ModelContent),
    notice: z.literal(true).optional(),
    aboutReply: z.literal(true).optional(),
  }),
  /** `filled`: the tokens in the window at the end of this reply, by the provider's count. */
  z.object({
    role: z.literal("assistant"),
    model: z.string(),
    content: z.array(AssistantPart),
    filled: z.int().optional(),
  }),
  z.object({
    role: z.literal("tool"),
    callId: CallId,
    name: z.string(),
    content: z.array(ModelContent),
    isError: z.boolean(),
  }),
]);
export type Message = z.infer<typeof Message>;

export interface ModelTool {
  name: string;
  description: string;
  /** JSON Schema, draft 7, of an object. */
  inputSchema: Record<string, unknown>;
  /** The schema's one string field. Where the provider has freeform tools, the model writes it as raw text. */
  freeformField?: string;
  /** What that raw text may be, in Lark. */
  grammar?: string;
}

export interface ModelRequest {
  instructions: string;
  messages: readonly Message[];
  tools: readonly ModelTool[];
  /** The shape of the answer, for a provider that can hold its model to one. The instructions must ask for it too. */
  schema?: JsonSchema | undefined;
  /** No later request repeats these messages, so caching them would only cost more. */
  isOneOff?: boolean;
  /** The same for every request of a thread, for the provider's prompt cache. */
  cacheKey: string;
  effort?: Settings["reasoningEffort"];
  /** The window that the user has set, or 0, for a server that lets a request choose it. */
  contextTokens?: number;
  /** The most output, reasoning included, that the budget has room for. Without it, the model's own limit holds. */
  maxOutputTokens?: number;
  /** Awaited before `reserveRetry`, so that a limiter can hold the retry back without tying up the budget. */
  beforeRetry?: () => Promise<void>;
  /** Awaited before each retry, which is paid for like any request. Gives that try's `maxOutputTokens`. */
  reserveRetry?: () => Promise<number | undefined>;
  /** Told the provider's figures for a try whose reply cannot be used, and is paid for all the same. */
  onUnusable?: (usage: TokenCounts) => void;
  /** Told of each part of the request that is changed or left out because the model lacks it. */
  onWarning?: (warning: string) => void;
  /** What this model has refused in this thread. `respond` adds to it. */
  refusals?: Refusals;
  /** Whether the sender has a newer request. It is asked before each retry, and a yes throws `OutdatedRequest`. */
  isOutdated?: () => boolean;
}

export type ModelProgress =
  /** `source`: the text of the reply's first call to a tool that has a `freeformField`. `input`: any other call's. */
  | { type: "text" | "reasoning" | "source" | "input"; delta: string }
  /** The text so far has turned out to be reasoning. */
  | { type: "wasReasoning" }
  /** The request failed in a way that may pass, and starts over after the delay. Earlier deltas are void. */
  | { type: "retry"; cause: string; delayMs: number; isRateLimit?: true };

export interface ModelReply {
  content: AssistantPart[];
  /**
   * `length`: cut off by the token limit. `filtered`: stopped by the provider's content filter. `paused`: broken off
   * by the provider, for the model to continue in another request.
   */
  stop: "finished" | "length" | "filtered" | "paused";
  /** The provider says that the reply ended with a call, but sent none. Its parser may have dropped one. */
  lacksCall?: true;
  /** Missing where the provider gives no figures. */
  usage?: TokenCounts;
}

export interface Model {
  /** `PROVIDER/NAME`. */
  readonly id: string;
  /** Its limits and price, if the catalog has them. */
  readonly known?: CatalogEntry;
  /** How many tokens the model can read. `needed` is about the size of the next request. */
  window(needed: number, signal: AbortSignal): Promise<number>;
  /** Rejects with the signal's reason on abort, else with `model_auth`, `model_failed` or a `WindowExceeded`. */
  respond(
    request: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ): Promise<ModelReply>;
}

/** Rejects with `no_model` or `model_auth`, saying what is missing. Called for each turn, so a new key applies at once. */
export type ModelResolver = (id: string) => Promise<Model>;
