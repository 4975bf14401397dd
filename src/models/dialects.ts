import type { LanguageModelV4, LanguageModelV4CallOptions, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { ProviderServer, ServedModel } from "./access.ts";
import { reasoningFields } from "./chat-reasoning.ts";
import { ollamaChat } from "./ollama/chat.ts";
import { watchForOllama } from "./ollama/window.ts";
import type { ProviderId } from "./provider-list.ts";
import type { Refusals } from "./refusals.ts";
import type * as Sdks from "./sdks.ts";
import { ChatChunks } from "./streams/chat-chunks.ts";
import { normalising } from "./streams/normalise.ts";
import { anthropicEvents, googleEvents, openaiEvents } from "./streams/vendor-events.ts";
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
  /** What is to be different from the plain request. */
  options?(asked: Asked): Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "providerOptions" | "reasoning">;
}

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
  options: ({ strictJsonSchema }) => ({ providerOptions: { compatible: { strictJsonSchema } } }),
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
      // GPT-5.1 and some of its successors do not reason unless they are asked to.
      const usual = known?.canSkipReasoning && forceReasoning && !refused.has("effort") ? "medium" : undefined;
      return {
        reasoning: reasoning ?? usual,
        providerOptions: {
          openai: { store: false, promptCacheKey: cacheKey, forceReasoning, reasoningSummary, strictJsonSchema },
        },
      };
    },
  }),
  anthropic: (sdks, { name, known, ...server }) => ({
    sdk: sdks.createAnthropic(connection(server, anthropicEvents)).languageModel(name),
    freeformTools: false,
    imagesInResults: true,
    errorFlag: true,
    structuredOutput: "object",
    cacheBreakpoint: { anthropic: { cacheControl: { type: "ephemeral" } } },
    options({ reasoning, maxOutputTokens: cap, refused }) {
      // Adaptive thinking came with the effort `max`, in Claude 4.6, and is off until Claude 5 unless it is asked for.
      const isAdaptive = !refused.has("thinking") && (!known || known.efforts?.includes("max"));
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
    options({ isOneOff, strictJsonSchema }) {
      const caching = model.name.includes("anthropic/") && !isOneOff && { cache_control: { type: "ephemeral" } };
      return { providerOptions: { compatible: { strictJsonSchema, ...caching } } };
    },
  }),
  ollama: (_, model) => ollamaChat(model),
  lmstudio: chatCompletions,
  "openai-compatible": chatCompletions,
};
