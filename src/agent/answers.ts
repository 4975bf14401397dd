import { CodeModeError } from "../base/errors.ts";
import { type ModelReply, type ModelTool, saidIn } from "../models/model.ts";
import { hasWrittenCall } from "./context/written-calls.ts";

export const CUT_SHORT = {
  length: "cut off by the model's output limit",
  filtered: "stopped by the provider's content filter",
  paused: "paused by the provider",
};

/** A provider pauses a reply while tools of its own are at work, which may take many rounds. */
const MAX_PAUSES = 10;

/** Why a reply with no calls is not an answer. */
export interface NonAnswer {
  cause: string;
  remedy: string;
  /** What the model is told when it is asked again, and how often in a row. Missing where asking cannot help. */
  correction?: { text: string; maxTimes: number };
}

const LOST_CALL: NonAnswer = {
  cause: "The reply ended for a tool call, but none came.",
  remedy: "Try again, or choose another model.",
  correction: {
    text: "Your last reply ended for a tool call, but none arrived, so nothing was run. Make the call, or give your answer.",
    maxTimes: 1,
  },
};

export function whyNoAnswer(
  { content, stop, lacksCall }: ModelReply,
  tools: readonly ModelTool[],
  wasAskedAgain: boolean,
): NonAnswer | undefined {
  if (stop === "paused") {
    return {
      cause: `The reply was ${CUT_SHORT.paused}.`,
      remedy: "Tell it to go on.",
      correction: { text: "The provider paused your last reply. Go on from where it stopped.", maxTimes: MAX_PAUSES },
    };
  }
  if (stop !== "finished") {
    const remedy = stop === "length" ? "Tell it to go on, or ask for less." : "Reword the request.";
    return { cause: `The reply was ${CUT_SHORT[stop]}.`, remedy };
  }
  const text = saidIn(content);
  if (text.trim() === "") {
    const hasReasoned = content.some(({ type }) => type === "reasoning");
    return {
      cause: hasReasoned ? "The model reasoned, but gave no answer." : "The model's reply was empty.",
      remedy: "Try again, or choose another model.",
      correction: {
        text: "Your last reply had no answer and no tool call. Go on with the work, or give your answer.",
        maxTimes: 1,
      },
    };
  }
  // Some servers end every reply as if for a call, so a second such reply is taken for an answer.
  if (!hasWrittenCall(text, tools)) return lacksCall && !wasAskedAgain ? LOST_CALL : undefined;
  return {
    cause: "The model wrote a tool call as text, which is never run.",
    remedy: "Switch on the server's tool-call parser for this model, or choose another model.",
    correction: {
      text: "Your last reply had a tool call written as text, so nothing was run. Make it a real tool call. If you were only quoting it, answer again with the quotation in a code block.",
      maxTimes: 1,
    },
  };
}

export const failureFor = ({ cause, remedy }: NonAnswer): CodeModeError =>
  new CodeModeError("model_failed", `${cause} ${remedy}`);
