import * as z from "zod";
import { formatDollars } from "../../base/text.ts";

/** `inputTokens` includes those read from the cache and those written to it. */
export const Usage = z.object({
  requests: z.int(),
  inputTokens: z.int(),
  cachedInputTokens: z.int(),
  cacheWriteTokens: z.int().optional(),
  outputTokens: z.int(),
  /** US dollars at list prices, for the requests whose model has a price. Missing if none has. */
  cost: z.number().optional(),
  /** `cost` leaves out some request, whose price is not known. */
  partlyPriced: z.literal(true).optional(),
  /** The provider gave no figures for some request, so they are our own count. */
  estimated: z.boolean(),
});
export type Usage = z.infer<typeof Usage>;
export type TokenCounts = Pick<Usage, "inputTokens" | "cachedInputTokens" | "cacheWriteTokens" | "outputTokens">;

export const NO_USAGE: Usage = { requests: 0, inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, estimated: false };

export function addUsage(a: Usage, b: Usage): Usage {
  const cacheWriteTokens = (a.cacheWriteTokens ?? 0) + (b.cacheWriteTokens ?? 0);
  const isPriced = a.cost !== undefined || b.cost !== undefined;
  const lacksPrice = ({ requests, cost, partlyPriced }: Usage): boolean =>
    partlyPriced ?? (requests > 0 && cost === undefined);
  return {
    requests: a.requests + b.requests,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    outputTokens: a.outputTokens + b.outputTokens,
    ...(isPriced && { cost: (a.cost ?? 0) + (b.cost ?? 0) }),
    ...(isPriced && [a, b].some(lacksPrice) && { partlyPriced: true }),
    estimated: a.estimated || b.estimated,
  };
}

/** Such as "$1.20", or undefined where no price is known. */
export function describeCost({ cost, partlyPriced }: Usage): string | undefined {
  return cost === undefined ? undefined : `${formatDollars(cost)}${partlyPriced ? " or more" : ""}`;
}

export const ThreadUsage = z.object({
  total: Usage,
  /** How full the model's window was after the last request. Null before the first. */
  context: z.object({ usedTokens: z.int(), windowTokens: z.int() }).nullable(),
});
export type ThreadUsage = z.infer<typeof ThreadUsage>;
