import { countTokens } from "../../base/truncate.ts";
import type { Recorder } from "../../journal/recorder.ts";
import type { Model, ModelProgress, ModelReply } from "../../models/model.ts";
import { NO_USAGE, type ThreadUsage, type Usage } from "../../protocol/app/usage.ts";
import type { TurnId } from "../../protocol/ids.ts";
import { requestTokens, tokensOf } from "./tokens.ts";

function add(a: Usage, b: Usage): Usage {
  return {
    requests: a.requests + b.requests,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    estimated: a.estimated || b.estimated,
  };
}

export function recordUsage(
  recorder: Recorder,
  turnId: TurnId | null,
  spent: Usage,
  context?: ThreadUsage["context"],
): void {
  const { turns, usage } = recorder.state;
  const turn = add((turnId && turns.get(turnId)?.usage) ?? NO_USAGE, spent);
  const thread = { total: add(usage.total, spent), context: context ?? usage.context };
  recorder.emit({ method: "thread/usage/updated", params: { turnId, turn, thread } });
}

/**
 * Wraps a model so that each request's usage is added to the turn and the thread. With `windowTokens`, a request also
 * updates how full the context window is.
 */
export function metered(model: Model, recorder: Recorder, turnId: TurnId | null, windowTokens?: number): Model {
  return {
    ...model,
    async respond(request, onProgress, signal) {
      const charge = (figures: ModelReply["usage"], outputTokens: number): void => {
        const spent = figures ?? { inputTokens: requestTokens(request), cachedInputTokens: 0, outputTokens };
        const context = windowTokens ? { usedTokens: spent.inputTokens + spent.outputTokens, windowTokens } : null;
        recordUsage(recorder, turnId, { ...spent, requests: 1, estimated: !figures }, context);
      };
      let streamedBytes = 0;
      // A reply that breaks off is paid for too, but comes with no figures.
      const chargeBroken = (): void => {
        if (streamedBytes > 0) charge(undefined, countTokens(streamedBytes));
        streamedBytes = 0;
      };
      const watch = (progress: ModelProgress): void => {
        if (progress.type === "retry") chargeBroken();
        else if ("delta" in progress) streamedBytes += Buffer.byteLength(progress.delta);
        onProgress(progress);
      };
      try {
        const reply = await model.respond(request, watch, signal);
        const written = tokensOf([{ role: "assistant", model: model.id, content: reply.content }]);
        charge(reply.usage, Math.max(written, countTokens(streamedBytes)));
        return reply;
      } catch (error) {
        chargeBroken();
        throw error;
      }
    },
  };
}
