import { setTimeout } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { showWord } from "../../base/reveal.ts";
import type { Approval, Decision } from "../../protocol/app/approvals.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { describeAccess, describeApproval, questionText, userQuestionIn } from "../../protocol/app/questions.ts";
import type { RequestId, ThreadId } from "../../protocol/ids.ts";
import { canAsk, menuKey, printLines, printMessage, readAnswer } from "./console.ts";
import { readReply } from "./user-question.ts";

const NO_TERMINAL = "There is no terminal to ask on.";
const OUTPUT_LAG_MS = 100;
const KEYS: Record<Decision, string> = {
  accept: "y",
  acceptForCell: "c",
  acceptForSession: "t",
  acceptAlways: "a",
  decline: "n",
  cancel: "s",
};

function describe(approval: Approval): string {
  const question = describeApproval(approval);
  return `${question.title} ${questionText(question)}\n`;
}

function optionFor({ action }: Approval["calls"][number]): string[] {
  const access =
    action.kind === "read" ? { type: action.kind, path: action.path } : "access" in action && action.access;
  if (!access) return [];
  if (access.type === "read") return [`--allow-read ${showWord(access.path)}`];
  return access.type === "network" || access.type === "port" ? [`--allow-host ${describeAccess(access).text}`] : [];
}

/** A sentence that names the command-line options that would have allowed it. Empty if there are none. */
export function remedyFor({ calls }: Approval): string {
  const options = [...new Set(calls.flatMap(optionFor))];
  return options.length > 0 ? ` To allow it, add ${options.join(" ")}` : "";
}

/** Anything but one of the offered keys denies, and what was typed is taken as the reason. */
async function ask(
  approval: Approval,
  withdrawn: AbortSignal,
): Promise<{ decision: Decision; reason?: string; answer?: string }> {
  const userQuestion = userQuestionIn(approval);
  if (userQuestion) {
    printLines(`\n${describe(approval)}`);
    const answer = await readReply(userQuestion, withdrawn);
    return answer === undefined ? { decision: "decline" } : { decision: "accept", answer };
  }
  const { accepts, labels } = describeApproval(approval);
  const offered: Decision[] = [...accepts, "decline", "cancel"];
  const menu = offered.map((decision) => `[${KEYS[decision]}] ${labels[decision]}`).join("  ");
  printLines(`\n${describe(approval)}\n${menu}, or type why not`);
  const typed = await readAnswer(withdrawn);
  if (typed === undefined) return { decision: "decline" };
  const key = menuKey(typed);
  // A sandbox grant has no "once", so a yes allows it for the thread.
  const decision =
    key === "y" && !offered.includes("accept") ? "acceptForSession" : offered.find((each) => KEYS[each] === key);
  return decision ? { decision } : { decision: "decline", reason: typed.slice(0, 10_000) };
}

/** Asks the person about each approval, one at a time, or denies it where there is no terminal. */
export function answerApprovals(client: AppClient): void {
  const queue = new Mutex();

  async function answer(threadId: ThreadId, approval: Approval, withdrawn: AbortSignal): Promise<void> {
    if (withdrawn.aborted) return;
    const about = { threadId, requestId: approval.requestId };
    if (canAsk()) {
      // What the cell printed just before is still on its way, and belongs above the question.
      await setTimeout(OUTPUT_LAG_MS);
      if (withdrawn.aborted) return;
      try {
        await client.request("approval/respond", { ...about, ...(await ask(approval, withdrawn)) });
      } catch (error) {
        // A rule could not be written, so the question is still open.
        printMessage(messageOf(error));
        return answer(threadId, approval, withdrawn);
      }
    } else {
      // With no terminal this probably goes to a log, so a question that shows a secret is cut to its title.
      const question = approval.unmasked ? `${describeApproval(approval).title}\n` : describe(approval);
      printLines(`${question}Denied. ${NO_TERMINAL}${remedyFor(approval)}`);
      await client.request("approval/respond", { ...about, decision: "decline", reason: NO_TERMINAL });
    }
  }

  watchApprovals(
    client,
    (threadId, approval, withdrawn) => void queue.run(() => answer(threadId, approval, withdrawn)),
  );
}

/** Calls `onRequest` for each approval. `withdrawn` aborts once it has been answered, or its call has ended. */
export function watchApprovals(
  client: AppClient,
  onRequest: (threadId: ThreadId, approval: Approval, withdrawn: AbortSignal) => void,
): void {
  const open = new Map<RequestId, AbortController>();
  client.listenToEach(({ method, params }) => {
    if (method === "approval/requested") {
      const withdrawal = new AbortController();
      open.set(params.approval.requestId, withdrawal);
      onRequest(params.threadId, params.approval, withdrawal.signal);
    } else if (method === "serverRequest/resolved") {
      open.get(params.requestId)?.abort();
      open.delete(params.requestId);
    }
  });
}
