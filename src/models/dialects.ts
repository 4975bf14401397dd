import type { LanguageModelV4, LanguageModelV4CallOptions, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { ServedModel } from "./access.ts";
import { reasoningFields } from "./chat-reasoning.ts";
import { ollamaChat } from "./ollama/chat.ts";
import { watchForOllama } from "./ollama/window.ts";
import type { ProviderId } from "./provider-list.ts";
import type * as Sdks from "./sdks.ts";
import { ChatChunks } from "./streams/chat-chunks.ts";
import { normalising } from "./streams/normalise.ts";
import { anthropicEvents, googleEvents, openaiEvents } from "./streams/vendor-events.ts";
import { send } from "./transport.ts";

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
  /** Marks the end of a prefix to cache, where the provider does not find prefixes itself. */
  cacheBreakpoint?: SharedV4ProviderOptions;
  /** `summaries`: ask for a readable account of the reasoning. */
  options?(
    cacheKey: string,
    summaries: boolean,
  ): Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "providerOptions">;
}

type Connect = (sdks: typeof Sdks, model: ServedModel) => ApiDialect;

/** Custom tools came with GPT-5. */
const BEFORE_CUSTOM_TOOLS = /^(ft:)?(gpt-[34]|gpt-oss|chatgpt-|o\d|codex-mini|computer-use)/i;

/** These models think by default. Asking an earlier Claude for summaries would switch its thinking on. */
const THINKING_CLAUDE = /claude-[a-z]+-[5-9]/;

const chatCompletions: Connect = (sdks, model) => ({
  sdk: sdks
    .createOpenAICompatible({
      name: "compatible",
      apiKey: model.apiKey,
      baseURL: model.baseURL,
      fetch: normalising(send, () => new ChatChunks()),
      includeUsage: true,
      metadataExtractor: reasoningFields((chunk) => watchForOllama(model, chunk)),
    })
    .chatModel(model.name),
  freeformTools: false,
  imagesInResults: false,
  errorFlag: false,
});

export const DIALECTS: Record<ProviderId, Connect> = {
  openai: (sdks, { name, apiKey, baseURL }) => ({
    sdk: sdks.createOpenAI({ apiKey, baseURL, fetch: normalising(send, openaiEvents) }).responses(name),
    freeformTools: !BEFORE_CUSTOM_TOOLS.test(name),
    imagesInResults: true,
    errorFlag: false,
    // With nothing stored, the SDK asks for reasoning in encrypted form, which the history then carries.
    options: (promptCacheKey, summaries) => ({
      providerOptions: { openai: { store: false, promptCacheKey, reasoningSummary: summaries ? "auto" : null } },
    }),
  }),
  anthropic: (sdks, { name, apiKey, baseURL }) => ({
    sdk: sdks.createAnthropic({ apiKey, baseURL, fetch: normalising(send, anthropicEvents) }).languageModel(name),
    freeformTools: false,
    imagesInResults: true,
    errorFlag: true,
    cacheBreakpoint: { anthropic: { cacheControl: { type: "ephemeral" } } },
    options: (_, summaries) => ({
      // The API demands a limit. The SDK knows each Claude model's, but gives other names 4,096: too few to write a file.
      maxOutputTokens: name.includes("claude-") ? undefined : 32_000,
      providerOptions: {
        anthropic:
          summaries && THINKING_CLAUDE.test(name) ? { thinking: { type: "adaptive", display: "summarized" } } : {},
      },
    }),
  }),
  google: (sdks, { name, apiKey, baseURL }) => ({
    sdk: sdks.createGoogle({ apiKey, baseURL, fetch: normalising(send, googleEvents) }).languageModel(name),
    freeformTools: false,
    // Before Gemini 3 a function response is text alone, and every Gemini takes images from the user.
    imagesInResults: false,
    refusesGif: true,
    errorFlag: true,
    options: (_, summaries) => ({
      providerOptions: { google: summaries ? { thinkingConfig: { includeThoughts: true } } : {} },
    }),
  }),
  openrouter: (sdks, model) => ({
    ...chatCompletions(sdks, model),
    // OpenRouter's other vendors cache prompts without being asked.
    options: () =>
      model.name.includes("anthropic/")
        ? { providerOptions: { compatible: { cache_control: { type: "ephemeral" } } } }
        : {},
  }),
  ollama: (_, model) => ollamaChat(model),
  lmstudio: chatCompletions,
  "openai-compatible": chatCompletions,
};
