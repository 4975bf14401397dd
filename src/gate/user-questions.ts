import { CodeModeError } from "../base/errors.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { PlannedQuestion, QuestionEffects } from "../tools/planned-call.ts";
import type { Authorizer } from "./approvals/authorizer.ts";
import type { CallRecord } from "./call-record.ts";

/** Lets a running call put questions to the person. They wait among the approvals, and only the person answers one. */
export function questionEffects(authorizer: Authorizer, { unattended }: WorkspaceScope): QuestionEffects {
  return {
    async ask(question, withdrawn) {
      if (unattended)
        throw new CodeModeError("denied", "Nobody can answer here. Choose sensibly, and say what you assumed.");
      return authorizer.askInWords(question, withdrawn);
    },
  };
}

/** Runs a call that only asks, and keeps the answer on its card. */
export function runQuestion<Output>(
  plan: PlannedQuestion<Output>,
  workspace: WorkspaceScope,
  authorizer: Authorizer,
  record: CallRecord,
  signal: AbortSignal,
): Promise<Output> {
  // The time that the person takes is not the call's.
  record.paused();
  const ask: QuestionEffects["ask"] = async (question, withdrawn) => {
    const answer = await questionEffects(authorizer, workspace).ask(question, withdrawn);
    if (answer !== undefined) record.answered(answer);
    return answer;
  };
  return plan.run({ ask }, signal);
}
