// Translates a question for the user into the request that Codex's own `request_user_input` tool makes.

import * as z from "zod";
import { revealHidden } from "../../base/reveal.ts";
import type { Approval } from "../../protocol/app/approvals.ts";
import { describeApproval } from "../../protocol/app/questions.ts";
import { MAX_ANSWER_LENGTH, type UserQuestion } from "../../protocol/app/user-question.ts";
import type { ApprovalRequest } from "./approvals.ts";

const ID = "answer";
/** Codex's terminal sends what was typed after this prefix, beside the label that was selected. */
const NOTE = "user_note: ";
/** The label that it adds for `isOther`. */
const OTHER = "None of the above";

const Response = z.object({ answers: z.object({ [ID]: z.object({ answers: z.array(z.string()) }) }) });

export function userInputRequest({ options, onlyOptions, server }: UserQuestion, approval: Approval): ApprovalRequest {
  const { title, subjects } = describeApproval(approval);
  const { text, askedBy } = subjects[0] ?? { text: "" };
  const choices = options.map((option) => ({ label: revealHidden(option), description: "" }));
  const asked = {
    id: ID,
    header: "Question",
    question: [server && title, askedBy && `Asked by ${askedBy}.`, text].filter(Boolean).join("\n"),
    options: choices.length > 0 ? choices : null,
    isOther: !onlyOptions,
    isSecret: false,
  };
  return { method: "item/tool/requestUserInput", params: { questions: [asked], isBlocking: true } };
}

/** The answer in a client's response, or undefined if it has none. */
export function answerIn(response: unknown, { options, onlyOptions }: UserQuestion): string | undefined {
  const given = Response.safeParse(response).data?.answers[ID].answers ?? [];
  const parts = given.flatMap((part) => {
    const option = options.find((each) => revealHidden(each) === part);
    if (option !== undefined) return option;
    return onlyOptions || (part === OTHER && given.length > 1) ? [] : part.replace(NOTE, "").trim() || [];
  });
  return (onlyOptions ? parts[0] : parts.join("\n").slice(0, MAX_ANSWER_LENGTH)) || undefined;
}
