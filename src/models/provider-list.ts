export type ProviderId = "openai" | "anthropic" | "google" | "openrouter" | "ollama" | "lmstudio" | "openai-compatible";

export interface Provider {
  id: ProviderId;
  label: string;
  /** The environment variable that holds the key when none is stored. */
  keyVariable: string;
  /** A second name that the key goes by. */
  otherKeyVariable?: string;
  /** The environment variable that holds a bearer token, which wins over the key in the environment. */
  tokenVariable?: string;
  needsKey: boolean;
  /** Where the server is, unless the person says otherwise. Without one, they must. */
  defaultUrl?: string;
  /** The environment variable that holds a base URL for the key in the environment. */
  urlVariable?: string;
  /** The server can list its models, so a model id with no name is answered with that list. */
  listsModels?: true;
  /** How to start a server that runs on the person's machine. */
  start?: string;
  /** Names to offer in a picker. The catalog has a price for each, so that a budget in dollars holds. */
  suggestedModels: readonly string[];
}

export const PROVIDERS: readonly Provider[] = [
  {
    id: "openai",
    label: "OpenAI",
    keyVariable: "OPENAI_API_KEY",
    needsKey: true,
    defaultUrl: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    suggestedModels: ["gpt-6.1-sol", "gpt-6-astra", "gpt-6.1-terra", "gpt-6-luna"],
  },
  {
    id: "anthropic",
    label: "Anthropic",
    keyVariable: "ANTHROPIC_API_KEY",
    tokenVariable: "ANTHROPIC_AUTH_TOKEN",
    needsKey: true,
    defaultUrl: "https://api.anthropic.com/v1",
    urlVariable: "ANTHROPIC_BASE_URL",
    suggestedModels: ["claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"],
  },
  {
    id: "google",
    label: "Google",
    keyVariable: "GOOGLE_GENERATIVE_AI_API_KEY",
    otherKeyVariable: "GEMINI_API_KEY",
    needsKey: true,
    defaultUrl: "https://generativelanguage.googleapis.com/v1beta",
    suggestedModels: ["gemini-pro-latest", "gemini-flash-latest", "gemini-3.8-flash"],
  },
  {
    id: "openrouter",
    label: "OpenRouter",
    keyVariable: "OPENROUTER_API_KEY",
    needsKey: true,
    listsModels: true,
    defaultUrl: "https://openrouter.ai/api/v1",
    suggestedModels: [],
  },
  {
    id: "ollama",
    label: "Ollama",
    keyVariable: "OLLAMA_API_KEY",
    needsKey: false,
    listsModels: true,
    defaultUrl: "http://127.0.0.1:11434/v1",
    start: "ollama serve",
    suggestedModels: [],
  },
  {
    id: "lmstudio",
    label: "LM Studio",
    keyVariable: "LM_API_TOKEN",
    needsKey: false,
    listsModels: true,
    defaultUrl: "http://127.0.0.1:1234/v1",
    start: "lms server start",
    suggestedModels: [],
  },
  {
    id: "openai-compatible",
    label: "OpenAI-compatible",
    // Not OPENAI_API_KEY: this endpoint belongs to someone else.
    keyVariable: "OPENAI_COMPATIBLE_API_KEY",
    needsKey: false,
    suggestedModels: [],
  },
];

/** The provider of a model id, or of `PROVIDER/` alone. */
export function providerOf(modelId: string): Provider | undefined {
  const named = modelId.split("/")[0]?.trim().toLowerCase();
  return modelId.includes("/") ? PROVIDERS.find(({ id }) => id === named) : undefined;
}

/** The environment variable that holds a gateway's headers, such as `ANTHROPIC_CUSTOM_HEADERS`. */
export const headersVariable = ({ id }: Provider): string => `${id.toUpperCase().replace("-", "_")}_CUSTOM_HEADERS`;

/** Every variable that may hold a provider's key. */
export const KEY_VARIABLES = PROVIDERS.flatMap((provider) =>
  [provider.keyVariable, headersVariable(provider)].concat(
    provider.otherKeyVariable ?? [],
    provider.tokenVariable ?? [],
  ),
);
