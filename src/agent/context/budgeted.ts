import { countTokens } from "../../base/truncate.ts";
import { costOf } from "../../models/catalog/price.ts";
import { OutdatedRequest } from "../../models/faults.ts";
import type { Model, ModelProgress, ModelReply, ModelRequest } from "../../models/model.ts";
import type { TokenCounts, Usage } from "../../protocol/app/usage.ts";
import type { Budget, Reservation } from "../budget.ts";
import { mostRequestTokens, requestTokens, tokensOf } from "./tokens.ts";

/** Where a model's output limit is not known: what is reserved, and the highest cap, since a server refuses too high a one. */
const UNKNOWN_OUTPUT = { reserved: 128_000, highestCap: 8192 };

/** Wraps a model so that each try of each request is first reserved against the budget, and then reported. */
export function budgeted(model: Model, budget: Budget, report: (spent: Usage) => void, sharedBy?: () => number): Model {
  const { price, maxOutputTokens } = model.known ?? {};
  const outputTokens = maxOutputTokens ?? UNKNOWN_OUTPUT.reserved;

  async function respond(
    request: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ): Promise<ModelReply> {
    const inputTokens = mostRequestTokens(request, model.id);
    let wantedOutputTokens = 0;
    let reservation: Reservation;
    let cap: number | undefined;
    let streamedBytes = 0;

    const reserve = async (): Promise<number | undefined> => {
      // A reply that was cut off to its share is next given all the room there is.
      const shared = { sharedBy: wantedOutputTokens === 0 ? sharedBy?.() : undefined };
      reservation = await budget.reserve({ price, inputTokens, outputTokens, wantedOutputTokens, ...shared }, signal);
      const highest = maxOutputTokens ?? Math.max(UNKNOWN_OUTPUT.highestCap, wantedOutputTokens);
      return (cap = reservation.outputCap && Math.min(reservation.outputCap, highest));
    };
    const reserveRetry = async (): Promise<number | undefined> => {
      await request.beforeRetry?.();
      return reserve();
    };
    const charge = (figures: ModelReply["usage"], written: number): void => {
      const used = figures ?? { inputTokens: requestTokens(request), cachedInputTokens: 0, outputTokens: written };
      streamedBytes = 0;
      reservation.settle(used);
      report({ ...used, requests: 1, estimated: !figures, ...(price ? { cost: costOf(price, used) } : {}) });
    };
    // A stream that is cut may have given only its first figures, which count next to no output.
    const onUnusable = (usage: TokenCounts): void =>
      charge({ ...usage, outputTokens: Math.max(usage.outputTokens, countTokens(streamedBytes)) }, 0);
    // A reply that breaks off is paid for too, even if it comes with no figures.
    const endFailedTry = (): void =>
      streamedBytes > 0 ? charge(undefined, countTokens(streamedBytes)) : reservation.settle();
    const watch = (progress: ModelProgress): void => {
      if (progress.type === "retry") endFailedTry();
      else if ("delta" in progress) streamedBytes += Buffer.byteLength(progress.delta);
      onProgress(progress);
    };

    await reserve();
    try {
      for (;;) {
        const reply = await model.respond(
          { ...request, maxOutputTokens: cap, reserveRetry, onUnusable },
          watch,
          signal,
        );
        const written = tokensOf([{ role: "assistant", model: model.id, content: reply.content }]);
        charge(reply.usage, Math.max(written, countTokens(streamedBytes)));
        if (cap === undefined || reply.stop !== "length") return reply;
        // The budget cut it off, not the model's limit. Only a try with far more room is worth its cost.
        wantedOutputTokens = cap * 2;
        await reserve();
        onProgress({ type: "retry", cause: "The reply was cut off to fit the budget.", delayMs: 0 });
        if (request.isOutdated?.()) throw new OutdatedRequest();
      }
    } finally {
      endFailedTry();
    }
  }

  return { ...model, respond };
}
