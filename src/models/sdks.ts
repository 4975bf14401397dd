// Only ever load this with `await import`: the build keeps it in a file of its own, off the start-up path.
export { createAnthropic } from "@ai-sdk/anthropic";
export { createGoogle } from "@ai-sdk/google";
export { createOpenAI } from "@ai-sdk/openai";
export { createOpenAICompatible } from "@ai-sdk/openai-compatible";
