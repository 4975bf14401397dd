import type { MessageInitShape } from "@bufbuild/protobuf";
import { truncate } from "../../../src/base/truncate.ts";
import { type Content, textOf } from "../../../src/protocol/content.ts";
import { toContentItem } from "../../../src/protocol/host/grpc.ts";
import type { ExecutionOutcomeSchema } from "../../../src/protocol/host/proto/codex_pb.ts";
import type { Outcome } from "../../core/watch.ts";

export type OutcomeMessage = MessageInitShape<typeof ExecutionOutcomeSchema>;

/** The outcome as a model is to read it: with its error as text, and all its text fitted to the budget. */
export function fitForModel(outcome: Outcome, maxTokens: number): Outcome {
  const failure = outcome.state === "completed" ? outcome.error : null;
  const output: Content[] =
    failure === null ? outcome.output : [...outcome.output, { type: "text", text: `Script error:\n${failure}` }];
  const whole = textOf(output);
  const text = truncate(whole, maxTokens);
  if (text === whole) return { ...outcome, output };
  return { ...outcome, output: [{ type: "text", text }, ...output.filter((piece) => piece.type !== "text")] };
}

export function toOutcomeMessage(cellId: string, outcome: Outcome, durationNs: bigint): OutcomeMessage {
  return {
    cellId,
    contentItems: outcome.output.map(toContentItem),
    state:
      outcome.state === "completed"
        ? { case: "completed", value: { errorText: outcome.error ?? undefined } }
        : { case: outcome.state, value: {} },
    codeModeHostDurationNs: durationNs,
  };
}
