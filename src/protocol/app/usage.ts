import * as z from "zod";

/** `inputTokens` includes the cached ones. */
export const Usage = z.object({
  requests: z.int(),
  inputTokens: z.int(),
  cachedInputTokens: z.int(),
  outputTokens: z.int(),
  /** The provider gave no figures for some request, so they are our own count. */
  estimated: z.boolean(),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { requests: 0, inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, estimated: false };

export const ThreadUsage = z.object({
  total: Usage,
  /** How full the model's window was after the last request. Null before the first. */
  context: z.object({ usedTokens: z.int(), windowTokens: z.int() }).nullable(),
});
export type ThreadUsage = z.infer<typeof ThreadUsage>;
