import type { TokenCounts } from "../../protocol/app/usage.ts";

/** US dollars for a million tokens, in a request with more than `above` tokens of input. */
export interface Rates {
  above: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** A model's tiers, from the one that starts at 0 upwards. */
export type Price = readonly Rates[];

const MILLION = 1_000_000;

/** Staying under a tier that starts sooner than this would cost more in compactions than it saves. */
const LEAST_USEFUL_WINDOW = 100_000;

const tiersReached = (price: Price, inputTokens: number): Rates[] =>
  price.filter(({ above }) => above === 0 || inputTokens > above);

/** In dollars. The whole request is billed at the highest tier that its input reaches. */
export function costOf(price: Price, counts: TokenCounts): number {
  const { inputTokens, cachedInputTokens, cacheWriteTokens = 0, outputTokens } = counts;
  const { input, output, cacheRead, cacheWrite } = tiersReached(price, inputTokens).at(-1) as Rates;
  const plainTokens = Math.max(0, inputTokens - cachedInputTokens - cacheWriteTokens);
  return (
    (plainTokens * input + cachedInputTokens * cacheRead + cacheWriteTokens * cacheWrite + outputTokens * output) /
    MILLION
  );
}

/** The most dollars that one token can cost in a request of up to this size, whatever the cache holds. */
export function dearestRates(price: Price, inputTokens: number): { input: number; output: number } {
  const tiers = tiersReached(price, inputTokens);
  return {
    input: Math.max(...tiers.flatMap(({ input, cacheRead, cacheWrite }) => [input, cacheRead, cacheWrite])) / MILLION,
    output: Math.max(...tiers.map(({ output }) => output)) / MILLION,
  };
}

/** The part of a window that comes before a dearer tier. */
export function beforeDearerTier(window: number, price: Price = []): number {
  return Math.min(window, ...price.map(({ above }) => above).filter((above) => above >= LEAST_USEFUL_WINDOW));
}
