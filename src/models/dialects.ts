import type {
  JSONObject,
  LanguageModelV4,
  LanguageModelV4CallOptions,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { Effort } from "../protocol/app/settings.ts";
import type { ProviderServer, ServedModel } from "./access.ts";
import type { CatalogEntry } from "./catalog/catalog.ts";
import { reasoningFields } from "./chat-reasoning.ts";
import { nearestEffort } from "./effort.ts";
import { ollamaChat } from "./ollama/chat.ts";
import { watchForOllama } from "./ollama/window.ts";
import type { ProviderId } from "./provider-list.ts";
import type { Refusals } from "./refusals.ts";
import type * as Sdks from "./sdks.ts";
import { ChatChunks } from "./streams/chat-chunks.ts";
import { normalising } from "./streams/normalise.ts";
import { AnthropicEvents, googleEvents, openaiEvents } from "./streams/vendor-events.ts";
import { sendTo } from "./transport.ts";

/** An SDK's model, with all that sets its provider apart from the others. */
export interface ApiDialect {
  sdk: Pick<LanguageModelV4, "doStream">;
  /** The model can write a tool's input as raw text. */
  freeformTools: boolean;
  imagesInResults: boolean;
  refusesGif?: true;
  /** A request sets the context window. The user's choice is passed as `providerOptions.window.tokens`. */
  takesWindow?: true;
  /** The API has a flag for a failed call. Without one, an SDK may wrap the error's text in JSON. */
  errorFlag: boolean;
  /** The answers that the provider can hold its model to a JSON Schema for. */
  structuredOutput?: "object" | "anyValue";
  /** Marks the end of a prefix to cache, where the provider does not find prefixes itself. */
  cacheBreakpoint?: SharedV4ProviderOptions;
  /** The provider's own options, and its changes to the common ones. */
  options?(asked: Asked): CallOptions;
}

type CallOptions = Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "providerOptions" | "reasoning">;

interface Asked extends Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "reasoning"> {
  cacheKey: string;
  refused: Refusals;
  isOneOff: boolean;
  /** Set where the request has a schema. */
  strictJsonSchema: boolean | undefined;
}

type Connect = (sdks: typeof Sdks, model: ServedModel) => ApiDialect;

/** Custom tools came with GPT-5. */
const BEFORE_CUSTOM_TOOLS = /^(ft:)?(gpt-[34]|gpt-oss|chatgpt-|o\d|codex-mini|computer-use)/i;

function connection(
  server: ProviderServer,
  events: Parameters<typeof normalising>[1],
): { apiKey: string; baseURL: string; fetch: typeof fetch } {
  // These SDKs demand a key even where a header stands in for it. `sendTo` takes the placeholder out again.
  return { apiKey: server.apiKey ?? "none", baseURL: server.baseURL, fetch: normalising(sendTo(server), events) };
}

/** Adaptive thinking came with the effort `max`, in Claude 4.6, and is off until Claude 5 unless it is asked for. */
const thinksAdaptively = (claude: CatalogEntry): boolean => claude.efforts?.includes("max") ?? false;

/** The effort to send where the person chose none. GPT-5.1 and some later models do not reason unless asked to. */
function usualEffort({ name, known }: Pick<ServedModel, "name" | "known">, refused: Refusals): Effort | undefined {
  if (!known || refused.has("effort")) return undefined;
  // Through Chat Completions an effort is the only way to ask Claude to think, and this one is its own default.
  if (/claude/i.test(name) && thinksAdaptively(known)) return "high";
  return known.canSkipReasoning ? nearestEffort("medium", known) : undefined;
}

/** `extra` are further fields of the request's body. */
function chatOptions(
  model: ServedModel,
  { reasoning, maxOutputTokens, refused, strictJsonSchema }: Asked,
  extra?: JSONObject,
): CallOptions {
  // OpenAI's reasoning models refuse `max_tokens`, which is the only name that many other servers know.
  const limit = refused.has("maxTokens") && { max_completion_tokens: maxOutputTokens };
  return {
    reasoning: reasoning ?? usualEffort(model, refused),
    maxOutputTokens: limit ? undefined : maxOutputTokens,
    providerOptions: { compatible: { strictJsonSchema, ...limit, ...extra } },
  };
}

const chatCompletions: Connect = (sdks, model) => ({
  sdk: sdks
    .createOpenAICompatible({
      name: "compatible",
      apiKey: model.apiKey,
      baseURL: model.baseURL,
      fetch: normalising(sendTo(model), () => new ChatChunks()),
      includeUsage: true,
      supportsStructuredOutputs: true,
      metadataExtractor: reasoningFields((chunk) => watchForOllama(model, chunk)),
    })
    .chatModel(model.name),
  freeformTools: false,
  imagesInResults: false,
  errorFlag: false,
  structuredOutput: "anyValue",
  options: (asked) => chatOptions(model, asked),
});

export const DIALECTS: Record<ProviderId, Connect> = {
  openai: (sdks, { name, known, ...server }) => ({
    sdk: sdks.createOpenAI(connection(server, openaiEvents)).responses(name),
    freeformTools: !BEFORE_CUSTOM_TOOLS.test(name),
    imagesInResults: true,
    errorFlag: false,
    structuredOutput: "object",
    // With nothing stored, the SDK asks for reasoning in encrypted form, which the history then carries.
    options({ cacheKey, reasoning, refused, strictJsonSchema }) {
      // The SDK goes by the name, and a deployment's may be anything. Such a model is taken to reason until it refuses.
      const forceReasoning = !refused.has("thinking") && (!known || known.efforts !== undefined);
      const reasoningSummary = forceReasoning && !refused.has("summaries") ? "auto" : null;
      const usual = forceReasoning ? usualEffort({ name, known }, refused) : undefined;
      return {
        reasoning: reasoning ?? usual,
        providerOptions: {
          openai: { store: false, promptCacheKey: cacheKey, forceReasoning, reasoningSummary, strictJsonSchema },
        },
      };
    },
  }),
  anthropic: (sdks, { name, known, ...server }) => ({
    sdk: sdks.createAnthropic(connection(server, () => new AnthropicEvents())).languageModel(name),
    freeformTools: false,
    imagesInResults: true,
    errorFlag: true,
    structuredOutput: "object",
    cacheBreakpoint: { anthropic: { cacheControl: { type: "ephemeral" } } },
    options({ reasoning, maxOutputTokens: cap, refused }) {
      const isAdaptive = !refused.has("thinking") && (!known || thinksAdaptively(known));
      const thinking = { type: "adaptive", ...(!refused.has("summaries") && { display: "summarized" }) };
      return {
        // The API demands a limit. The SDK knows each Claude model's, but gives other names 4,096: too few to write a file.
        maxOutputTokens: cap ?? (name.includes("claude-") ? undefined : 32_000),
        // The SDK adds an earlier model's tokens for thinking on top of the limit, which would break a cap.
        reasoning: isAdaptive || cap ? undefined : reasoning,
        providerOptions: { anthropic: isAdaptive ? { thinking, effort: reasoning } : {} },
      };
    },
  }),
  google: (sdks, { name, ...server }) => ({
    sdk: sdks.createGoogle(connection(server, googleEvents)).languageModel(name),
    freeformTools: false,
    // Before Gemini 3 a function response is text alone, and every Gemini takes images from the user.
    imagesInResults: false,
    refusesGif: true,
    structuredOutput: "anyValue",
    errorFlag: true,
    options: ({ refused }) => ({
      providerOptions: { google: refused.has("summaries") ? {} : { thinkingConfig: { includeThoughts: true } } },
    }),
  }),
  openrouter: (sdks, model) => ({
    ...chatCompletions(sdks, model),
    // OpenRouter's other vendors cache prompts without being asked.
    options(asked) {
      const asksForCache = model.name.includes("anthropic/") && !asked.isOneOff;
      return chatOptions(model, asked, asksForCache ? { cache_control: { type: "ephemeral" } } : {});
    },
  }),
  ollama: (_, model) => ollamaChat(model),
  lmstudio: chatCompletions,
  "openai-compatible": chatCompletions,
};
