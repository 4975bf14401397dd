import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Approval, Decision } from "../../protocol/app/approvals.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { describeApproval, questionText } from "../../protocol/app/questions.ts";
import type { RequestId, ThreadId } from "../../protocol/ids.ts";
import { remedyFor } from "../terminal/approvals.ts";

const CANNOT_ASK = "This MCP client could not ask the user.";

const Accepted = z.object({
  action: z.literal("accept"),
  content: z.object({ answer: z.string(), reason: z.string().optional() }),
});

/** One of the thread's questions, as MCP's elicitation puts it. */
export interface Question {
  id: RequestId;
  form: ElicitRequestFormParams;
  /** Aborts once it has been answered, or its call has ended. */
  withdrawn: AbortSignal;
  /** Takes the client's reply. Anything but one of the offered answers denies. */
  answer(reply: unknown): Promise<void>;
  /** Denies it, since nobody can be asked. */
  deny(): Promise<void>;
}

function questionOf(client: AppClient, threadId: ThreadId, approval: Approval, withdrawn: AbortSignal): Question {
  const { requestId } = approval;
  const wording = describeApproval(approval);
  const { title, accepts, labels } = wording;
  // We cannot see who answers in another program, so no answer from there writes a lasting rule.
  const offered: Decision[] = [...accepts.filter((decision) => decision !== "acceptAlways"), "decline"];
  const respond = async (decision: Decision, reason?: string): Promise<void> =>
    void (await client.request("approval/respond", { threadId, requestId, decision, reason }));
  return {
    id: requestId,
    withdrawn,
    form: {
      message: `${title} ${questionText({ ...wording, always: [] })}`,
      // The field is required and has no default, since some clients accept an empty form without showing it.
      requestedSchema: {
        type: "object",
        properties: { answer: { type: "string", title, enum: offered.map((decision) => labels[decision]) } },
        required: ["answer"],
      },
    },
    answer(reply) {
      const chosen = Accepted.safeParse(reply).data?.content.answer;
      return respond(offered.find((decision) => labels[decision] === chosen) ?? "decline");
    },
    deny() {
      const remedy = remedyFor(approval);
      return respond("decline", `${CANNOT_ASK}${remedy && `${remedy} to the arguments of code-mode mcp.`}`);
    },
  };
}

/** Gives `ask` each question of the threads that `client` has open. */
export function watchQuestions(client: AppClient, ask: (question: Question) => void): void {
  const open = new Map<RequestId, AbortController>();
  client.listenToEach(({ method, params }) => {
    if (method === "approval/requested") {
      const withdrawal = new AbortController();
      open.set(params.approval.requestId, withdrawal);
      ask(questionOf(client, params.threadId, params.approval, withdrawal.signal));
    } else if (method === "serverRequest/resolved") {
      open.get(params.requestId)?.abort();
      open.delete(params.requestId);
    }
  });
}
