import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Approval, Decision } from "../../protocol/app/approvals.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { AppParams } from "../../protocol/app/methods.ts";
import { type ApprovalWording, describeApproval, questionText, userQuestionIn } from "../../protocol/app/questions.ts";
import { MAX_ANSWER_LENGTH, type UserQuestion } from "../../protocol/app/user-question.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { remedyFor, watchApprovals } from "../terminal/approvals.ts";

const CANNOT_ASK = "This MCP client could not ask the user.";

const Accepted = z.object({
  action: z.literal("accept"),
  content: z.object({ answer: z.string().trim().min(1).max(MAX_ANSWER_LENGTH) }),
});

type Response = Pick<AppParams<"approval/respond">, "decision" | "reason" | "answer">;

/** A form's one field, and what a value of it means. Undefined for a value that was not on offer. */
interface Field {
  schema: ElicitRequestFormParams["requestedSchema"]["properties"][string];
  read(value: string): Response | undefined;
}

/** One of the thread's questions, as an MCP elicitation. */
export interface Question {
  form: ElicitRequestFormParams;
  /** Aborts once it has been answered, or its call has ended. */
  withdrawn: AbortSignal;
  /** Takes the client's reply. Anything but one of the offered answers denies. */
  answer: (reply: unknown) => Promise<void>;
  /** Denies it, since nobody can be asked. */
  deny: () => Promise<void>;
}

function decisionField({ title, accepts, labels }: ApprovalWording): Field {
  // We cannot see who answers in another program, so no answer from there writes a lasting rule.
  const offered: Decision[] = [...accepts.filter((decision) => decision !== "acceptAlways"), "decline"];
  return {
    schema: { type: "string", title, enum: offered.map((decision) => labels[decision]) },
    read(value) {
      const decision = offered.find((each) => labels[each] === value);
      return decision && { decision };
    },
  };
}

function answerField({ options, onlyOptions }: UserQuestion): Field {
  const hint = options.length > 0 && { description: `Your own words, or one of: ${options.join("; ")}` };
  return {
    schema: onlyOptions
      ? { type: "string", title: "Answer", enum: options }
      : { type: "string", title: "Answer", ...hint },
    read: (answer) => (!onlyOptions || options.includes(answer) ? { decision: "accept", answer } : undefined),
  };
}

function questionOf(client: AppClient, threadId: ThreadId, approval: Approval, withdrawn: AbortSignal): Question {
  const wording = describeApproval(approval);
  const userQuestion = userQuestionIn(approval);
  const field = userQuestion ? answerField(userQuestion) : decisionField(wording);
  const respond = async (response: Response): Promise<void> => {
    await client.request("approval/respond", { threadId, requestId: approval.requestId, ...response });
  };
  return {
    withdrawn,
    form: {
      message: `${wording.title} ${questionText({ ...wording, always: [] })}`,
      // The field is required and has no default, since some clients accept an empty form without showing it.
      requestedSchema: { type: "object", properties: { answer: field.schema }, required: ["answer"] },
    },
    answer(reply) {
      const value = Accepted.safeParse(reply).data?.content.answer;
      return respond((value && field.read(value)) || { decision: "decline" });
    },
    deny() {
      const remedy = remedyFor(approval);
      const reason = `${CANNOT_ASK}${remedy && `${remedy} to the arguments of code-mode mcp.`}`;
      return respond({ decision: "decline", reason });
    },
  };
}

/** Gives `ask` each question of the threads that `client` has open. */
export function watchQuestions(client: AppClient, ask: (question: Question) => void): void {
  watchApprovals(client, (threadId, approval, withdrawn) => ask(questionOf(client, threadId, approval, withdrawn)));
}
