import type { LanguageModelV4, LanguageModelV4CallOptions, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { ProviderId } from "./provider-list.ts";
import type * as Sdks from "./sdks.ts";

/** An SDK's model, with all that sets its provider apart from the others. */
export interface Dialect {
  sdk: LanguageModelV4;
  /** The model can write a tool's input as raw text. */
  freeformTools: boolean;
  imagesInResults: boolean;
  /** The API has a flag for a failed call. Without one, an SDK may wrap the error's text in JSON. */
  errorFlag: boolean;
  /** Marks the end of a prefix to cache, where the provider does not find prefixes itself. */
  cacheBreakpoint?: SharedV4ProviderOptions;
  options?(cacheKey: string): Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "providerOptions">;
}

type Connect = (sdks: typeof Sdks, name: string, connection: { apiKey?: string; baseURL?: string }) => Dialect;

/** Custom tools came with GPT-5. */
const BEFORE_CUSTOM_TOOLS = /^(ft:)?(gpt-[34]|gpt-oss|chatgpt-|o\d|codex-mini|computer-use)/i;

export const DIALECTS: Record<ProviderId, Connect> = {
  openai: (sdks, name, connection) => ({
    sdk: sdks.createOpenAI(connection).responses(name),
    freeformTools: !BEFORE_CUSTOM_TOOLS.test(name),
    imagesInResults: true,
    errorFlag: false,
    // With nothing stored, the SDK asks for reasoning in encrypted form, which the history then carries.
    options: (promptCacheKey) => ({ providerOptions: { openai: { store: false, promptCacheKey } } }),
  }),
  anthropic: (sdks, name, connection) => ({
    sdk: sdks.createAnthropic(connection).languageModel(name),
    freeformTools: false,
    imagesInResults: true,
    errorFlag: true,
    cacheBreakpoint: { anthropic: { cacheControl: { type: "ephemeral" } } },
    // The API demands a limit. The SDK knows each Claude model's, but gives other names 4,096: too few to write a file.
    options: () => (name.includes("claude-") ? {} : { maxOutputTokens: 32_000 }),
  }),
  google: (sdks, name, connection) => ({
    sdk: sdks.createGoogle(connection).languageModel(name),
    freeformTools: false,
    // Before Gemini 3 a function response is text alone, and every Gemini takes images from the user.
    imagesInResults: false,
    errorFlag: true,
  }),
  "openai-compatible": (sdks, name, { apiKey, baseURL = "" }) => ({
    sdk: sdks.createOpenAICompatible({ name: "compatible", apiKey, baseURL, includeUsage: true }).chatModel(name),
    freeformTools: false,
    imagesInResults: false,
    errorFlag: false,
  }),
};
