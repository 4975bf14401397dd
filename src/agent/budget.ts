import { abortable } from "../base/abortable.ts";
import { CodeModeError } from "../base/errors.ts";
import { formatDollars, formatNumber } from "../base/text.ts";
import { costOf, dearestRates, type Price } from "../models/catalog/price.ts";
import type { TokenCounts } from "../protocol/app/usage.ts";

/** The limit on the tokens of models with no price, while no limit on all tokens is set. */
export const UNPRICED_TOKENS = 20_000_000;

/** A reply needs about this much to be of use. */
const LEAST_OUTPUT_TOKENS = 500;

/** The least output that a request of a fan-out is given, however small its share. Few replies are longer. */
const LEAST_SHARE_TOKENS = 16_000;

export interface Limits {
  /** In dollars. */
  cost: number;
  /** Input and output together, or 0 for none. */
  tokens: number;
}

/** The most that a request can use. */
export interface Demand {
  price: Price | undefined;
  inputTokens: number;
  outputTokens: number;
  /** With room for less output than this, the person is asked for more first. */
  wantedOutputTokens?: number;
  /**
   * For a request of a fan-out: how many may be in flight. Its output is capped to a share of what is left, since a few
   * that each reserved a model's whole limit would make the rest wait. It also lets any other request go first.
   */
  sharedBy?: number | undefined;
}

export interface Reservation {
  /** Set if the budget has room for less output than was demanded. */
  outputCap: number | undefined;
  /** Replaces what was reserved with what was used, if anything. Only the first call counts. */
  settle: (used?: TokenCounts) => void;
}

/** The limit that the next request does not fit, in words such as "$19.20" or "5,000 tokens". */
export interface Shortfall {
  spent: string;
  limit: string;
  /** What is added to the limit if the person agrees. */
  more: string;
}

const MEASURES = ["cost", "tokens", "unpricedTokens"] as const;
type Measure = (typeof MEASURES)[number];
type Amounts = Record<Measure, number>;

function amountsOf(tokens: number, cost: number): Amounts {
  // Money puts no bound on a model that is free.
  return { cost, tokens, unpricedTokens: cost > 0 ? 0 : tokens };
}

/** What a request's input can take of each measure, and what each token of its output can. */
function mostOf({ price, inputTokens }: Demand): { input: Amounts; perOutputToken: Amounts } {
  const rates = price ? dearestRates(price, inputTokens) : { input: 0, output: 0 };
  return { input: amountsOf(inputTokens, inputTokens * rates.input), perOutputToken: amountsOf(1, rates.output) };
}

/**
 * What one turn may spend. Each request reserves the most that it can cost before it is sent, so any number of
 * requests, from any thread, can share a budget and together stay within it.
 */
export class Budget {
  readonly #limits: () => Limits;
  readonly #askForMore: (shortfall: Shortfall, signal: AbortSignal) => Promise<boolean>;
  readonly #spent = amountsOf(0, 0);
  /** How many times over the person has allowed each limit. */
  readonly #timesAllowed: Amounts = { cost: 1, tokens: 1, unpricedTokens: 1 };
  readonly #inFlight = new Set<Amounts>();
  /** How many requests that are not part of a fan-out are waiting. They go first. */
  #urgent = 0;
  #isAsking = false;
  /** Once more was refused, nobody is asked again and nothing more is sent. */
  #refusal: CodeModeError | undefined;
  #changed = Promise.withResolvers<void>();

  constructor(limits: () => Limits, askForMore: (shortfall: Shortfall, signal: AbortSignal) => Promise<boolean>) {
    this.#limits = limits;
    this.#askForMore = askForMore;
  }

  /**
   * A request that does not fit waits for those in flight. Alone, its output is capped to fit, and failing that the
   * person is asked. Rejects with `over_budget` if they give no more.
   */
  async reserve(demand: Demand, signal: AbortSignal): Promise<Reservation> {
    if (demand.sharedBy) return this.#reserve(demand, signal);
    this.#urgent++;
    try {
      return await this.#reserve(demand, signal);
    } finally {
      if (--this.#urgent === 0) this.#wake();
    }
  }

  async #reserve(demand: Demand, signal: AbortSignal): Promise<Reservation> {
    for (let least = Math.max(demand.wantedOutputTokens ?? 0, LEAST_OUTPUT_TOKENS); ;) {
      signal.throwIfAborted();
      if (this.#refusal) throw this.#refusal;
      const { measure, outputTokens } = this.#roomFor(demand, (each) => this.#left(each) - this.#held(each));
      const share = this.#shareOf(demand);
      const fits = outputTokens >= share;
      const givesWay = this.#isAsking || (demand.sharedBy && this.#urgent > 0);
      if (givesWay || (!fits && this.#inFlight.size > 0)) await abortable(this.#changed.promise, signal);
      else if (fits) return this.#hold(demand, share < demand.outputTokens ? share : undefined);
      else if (outputTokens >= least) return this.#hold(demand, outputTokens);
      else {
        await this.#ask(measure, signal);
        least = LEAST_OUTPUT_TOKENS;
      }
    }
  }

  #limit(measure: Measure): number {
    const { cost, tokens } = this.#limits();
    return { cost, tokens: tokens || Infinity, unpricedTokens: tokens ? Infinity : UNPRICED_TOKENS }[measure];
  }

  #left(measure: Measure): number {
    return this.#limit(measure) * this.#timesAllowed[measure] - this.#spent[measure];
  }

  #held(measure: Measure): number {
    return this.#inFlight.values().reduce((sum, amounts) => sum + amounts[measure], 0);
  }

  /** The output that a request needs room for, to be sent beside others. A fan-out leaves half for the person's turn. */
  #shareOf(demand: Demand): number {
    const { sharedBy, outputTokens } = demand;
    if (!sharedBy) return outputTokens;
    const share = this.#roomFor(demand, (measure) => this.#left(measure) / (2 * sharedBy)).outputTokens;
    return Math.min(outputTokens, Math.max(share, LEAST_SHARE_TOKENS));
  }

  /** How much output the tightest measure leaves room for. */
  #roomFor(demand: Demand, available: (measure: Measure) => number): { measure: Measure; outputTokens: number } {
    const { input, perOutputToken } = mostOf(demand);
    const rooms = MEASURES.map((measure) => {
      const left = available(measure) - input[measure];
      if (perOutputToken[measure] > 0) return { measure, outputTokens: Math.floor(left / perOutputToken[measure]) };
      return { measure, outputTokens: left < 0 && input[measure] > 0 ? -1 : Infinity };
    });
    return rooms.reduce((a, b) => (b.outputTokens < a.outputTokens ? b : a));
  }

  #hold(demand: Demand, outputCap: number | undefined): Reservation {
    const { input: held, perOutputToken } = mostOf(demand);
    for (const measure of MEASURES) held[measure] += perOutputToken[measure] * (outputCap ?? demand.outputTokens);
    this.#inFlight.add(held);
    const settle = (used?: TokenCounts): void => {
      if (!this.#inFlight.delete(held)) return;
      if (used) {
        const amounts = amountsOf(used.inputTokens + used.outputTokens, demand.price ? costOf(demand.price, used) : 0);
        for (const measure of MEASURES) this.#spent[measure] += amounts[measure];
      }
      this.#wake();
    };
    return { outputCap, settle };
  }

  async #ask(measure: Measure, signal: AbortSignal): Promise<void> {
    const say = (amount: number): string =>
      measure === "cost" ? formatDollars(amount) : `${formatNumber(amount)} tokens`;
    const more = this.#limit(measure);
    const [spent, limit] = [say(this.#spent[measure]), say(more * this.#timesAllowed[measure])];
    const name = measure === "cost" ? "cost" : "tokens";
    this.#isAsking = true;
    try {
      if (await this.#askForMore({ spent, limit, more: say(more) }, signal)) this.#timesAllowed[measure]++;
      else {
        this.#refusal = new CodeModeError(
          "over_budget",
          `The turn stopped at its budget of ${limit}: it has spent ${spent}, and the next request might not fit. ` +
            `Resume the thread to go on, or raise codeMode.budget.${name} (in a terminal, --resume and --max-${name}).`,
        );
      }
    } finally {
      this.#isAsking = false;
      this.#wake();
    }
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
