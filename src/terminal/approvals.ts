import { createInterface } from "node:readline/promises";
import type { AppClient } from "../protocol/app-client.ts";
import { type Approval, type Decision, describeAction } from "../protocol/approvals.ts";
import type { RequestId, ThreadId } from "../protocol/ids.ts";

const NO_TERMINAL = "this needs approval, and there is no terminal to ask on.";
const KEYS: Record<string, Decision> = { y: "accept", yes: "accept", t: "acceptForSession" };

function describe({ action, reason }: Approval): string {
  const { question, subject, folder } = describeAction(action);
  // Every line is marked, so that a command cannot pass part of itself off as the prompt.
  const quote = (text: string): string => text.replaceAll(/^/gm, "  | ");
  return `${question} ${reason}\n${quote(subject)}\n${folder === null ? "" : `in\n${quote(folder)}\n`}`;
}

async function ask(approval: Approval, withdrawn: AbortSignal): Promise<Decision> {
  process.stderr.write(`\n${describe(approval)}`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  try {
    const typed = await terminal.question("Allow? [y] once  [t] this thread  [N] deny: ", { signal: withdrawn });
    return KEYS[typed.trim().toLowerCase()] ?? "decline";
  } catch {
    // The question was withdrawn, or stdin ended.
    return "decline";
  } finally {
    terminal.close();
  }
}

/** Puts each approval to the person, one at a time, or denies it where there is no terminal. */
export function answerApprovals(client: AppClient): void {
  const open = new Map<RequestId, AbortController>();
  let queue = Promise.resolve();

  async function answer(threadId: ThreadId, approval: Approval, withdrawn: AbortSignal): Promise<void> {
    if (withdrawn.aborted) return;
    const about = { threadId, requestId: approval.requestId };
    if (process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded) {
      await client.request("approval/respond", { ...about, decision: await ask(approval, withdrawn) });
    } else {
      process.stderr.write(`${describe(approval)}Denied: ${NO_TERMINAL}\n`);
      await client.request("approval/respond", { ...about, decision: "decline", reason: NO_TERMINAL });
    }
    // Lets the questions that this answer covered be withdrawn before the next is shown.
    await new Promise(setImmediate);
  }

  client.listen((notifications) => {
    for (const { method, params } of notifications) {
      if (method === "approval/requested") {
        const withdrawal = new AbortController();
        open.set(params.approval.requestId, withdrawal);
        queue = queue.then(() => answer(params.threadId, params.approval, withdrawal.signal));
      } else if (method === "serverRequest/resolved") {
        open.get(params.requestId)?.abort();
        open.delete(params.requestId);
      }
    }
  });
}
