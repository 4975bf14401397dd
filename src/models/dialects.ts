import type { LanguageModelV4, LanguageModelV4CallOptions, SharedV4ProviderOptions } from "@ai-sdk/provider";
import { reasoningDetails } from "./openrouter.ts";
import type { ProviderId } from "./provider-list.ts";
import type * as Sdks from "./sdks.ts";

/** An SDK's model, with all that sets its provider apart from the others. */
export interface Dialect {
  sdk: Pick<LanguageModelV4, "doStream">;
  /** The model can write a tool's input as raw text. */
  freeformTools: boolean;
  imagesInResults: boolean;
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

type Connect = (sdks: typeof Sdks, name: string, connection: { apiKey?: string; baseURL?: string }) => Dialect;

/** Custom tools came with GPT-5. */
const BEFORE_CUSTOM_TOOLS = /^(ft:)?(gpt-[34]|gpt-oss|chatgpt-|o\d|codex-mini|computer-use)/i;

/** These think unasked. To ask an earlier Claude for summaries would switch its thinking on. */
const THINKING_CLAUDE = /claude-[a-z]+-[5-9]/;

/** The key, in the `providerData` of a reply's last part, of fields that go back on the whole chat message. */
export const MESSAGE_FIELDS = "message";

function chatCompletions(metadataExtractor?: ReturnType<typeof reasoningDetails>): Connect {
  return (sdks, name, { apiKey, baseURL = "" }) => ({
    sdk: sdks
      .createOpenAICompatible({ name: "compatible", apiKey, baseURL, includeUsage: true, metadataExtractor })
      .chatModel(name),
    freeformTools: false,
    imagesInResults: false,
    errorFlag: false,
  });
}

export const DIALECTS: Record<ProviderId, Connect> = {
  openai: (sdks, name, connection) => ({
    sdk: sdks.createOpenAI(connection).responses(name),
    freeformTools: !BEFORE_CUSTOM_TOOLS.test(name),
    imagesInResults: true,
    errorFlag: false,
    // With nothing stored, the SDK asks for reasoning in encrypted form, which the history then carries.
    options: (promptCacheKey, summaries) => ({
      providerOptions: { openai: { store: false, promptCacheKey, reasoningSummary: summaries ? "auto" : null } },
    }),
  }),
  anthropic: (sdks, name, connection) => ({
    sdk: sdks.createAnthropic(connection).languageModel(name),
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
  google: (sdks, name, connection) => ({
    sdk: sdks.createGoogle(connection).languageModel(name),
    freeformTools: false,
    // Before Gemini 3 a function response is text alone, and every Gemini takes images from the user.
    imagesInResults: false,
    errorFlag: true,
    options: (_, summaries) => ({
      providerOptions: { google: summaries ? { thinkingConfig: { includeThoughts: true } } : {} },
    }),
  }),
  openrouter: (sdks, name, connection) => ({
    ...chatCompletions(reasoningDetails(MESSAGE_FIELDS))(sdks, name, connection),
    // Its other makers cache unasked.
    options: () =>
      name.includes("anthropic/") ? { providerOptions: { compatible: { cache_control: { type: "ephemeral" } } } } : {},
  }),
  ollama: chatCompletions(),
  lmstudio: chatCompletions(),
  "openai-compatible": chatCompletions(),
};
