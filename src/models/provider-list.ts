export type ProviderId = "openai" | "anthropic" | "google" | "openrouter" | "ollama" | "lmstudio" | "openai-compatible";

export interface Provider {
  id: ProviderId;
  label: string;
  /** The environment variable that holds the key when none is stored. */
  keyVariable: string;
  needsKey: boolean;
  needsBaseUrl: boolean;
  /** Where a preset's server is, unless the person says otherwise. It is asked for its models. */
  presetUrl?: string;
  /** How to start a server that runs on the person's machine. */
  start?: string;
  /** Names to offer in a picker. Any other name may be typed. */
  suggestedModels: readonly string[];
}

export const PROVIDERS: readonly Provider[] = [
  {
    id: "openai",
    label: "OpenAI",
    keyVariable: "OPENAI_API_KEY",
    needsKey: true,
    needsBaseUrl: false,
    suggestedModels: ["gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna"],
  },
  {
    id: "anthropic",
    label: "Anthropic",
    keyVariable: "ANTHROPIC_API_KEY",
    needsKey: true,
    needsBaseUrl: false,
    suggestedModels: ["claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"],
  },
  {
    id: "google",
    label: "Google",
    keyVariable: "GOOGLE_GENERATIVE_AI_API_KEY",
    needsKey: true,
    needsBaseUrl: false,
    suggestedModels: ["gemini-pro-latest", "gemini-flash-latest", "gemini-3.8-flash"],
  },
  {
    id: "openrouter",
    label: "OpenRouter",
    keyVariable: "OPENROUTER_API_KEY",
    needsKey: true,
    needsBaseUrl: false,
    presetUrl: "https://openrouter.ai/api/v1",
    suggestedModels: [],
  },
  {
    id: "ollama",
    label: "Ollama",
    keyVariable: "OLLAMA_API_KEY",
    needsKey: false,
    needsBaseUrl: false,
    presetUrl: "http://127.0.0.1:11434/v1",
    start: "ollama serve",
    suggestedModels: [],
  },
  {
    id: "lmstudio",
    label: "LM Studio",
    keyVariable: "LM_API_TOKEN",
    needsKey: false,
    needsBaseUrl: false,
    presetUrl: "http://127.0.0.1:1234/v1",
    start: "lms server start",
    suggestedModels: [],
  },
  {
    id: "openai-compatible",
    label: "OpenAI-compatible",
    // Not OPENAI_API_KEY: this endpoint belongs to someone else.
    keyVariable: "OPENAI_COMPATIBLE_API_KEY",
    needsKey: false,
    needsBaseUrl: true,
    suggestedModels: [],
  },
];
