import { CodeModeError } from "../../base/errors.ts";
import { formatNumber } from "../../base/text.ts";
import { VERSION } from "../../base/version.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { Item } from "../../protocol/app/items.ts";
import { threadSettings } from "../../protocol/app/thread-options.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { describeOptions, looserOf, pick } from "../../server/thread-options.ts";
import { answerApprovals } from "./approvals.ts";
import { reportCommandChanges } from "./command-changes.ts";
import type { Invocation } from "./command-line.ts";
import { printMessage } from "./console.ts";
import { mentionInterruptedEdits, recoverEdits } from "./edits.ts";
import { execPrompt } from "./exec.ts";
import { REVIEW_COMMANDS } from "./flags.ts";
import { startMcpServers } from "./mcp.ts";
import { reviewChanges } from "./review.ts";
import { runFiles } from "./run.ts";

/** Prints the item if it is a notice that the sidebar would show. */
function printNotice(item: Item): void {
  if (item.type === "notice" && item.text) printMessage(item.text);
  if (item.type !== "contextCompaction" || item.status !== "completed") return;
  const [before, after] = [item.tokensBefore, item.tokensAfter ?? 0].map(formatNumber);
  printMessage(`The model's history was compacted from ${before} tokens to ${after}.`);
}

async function lastThreadIn(client: AppClient, cwd: string): Promise<ThreadId> {
  const [last] = (await client.request("thread/list", { cwd, limit: 1 })).data;
  if (!last) throw new CodeModeError("not_found", `There is no thread to resume in ${cwd}. Leave out --resume.`);
  return last.id;
}

/** Starts a thread in the current folder, or resumes the one that the command line names. */
async function openThread(client: AppClient, invocation: Invocation): Promise<ThreadId> {
  const { resume, flags, settings, threadOptions } = invocation;
  const [cwd, plan] = [process.cwd(), flags.plan ? { plan: true } : undefined];
  if (!resume) return (await client.request("thread/start", { cwd, options: plan })).thread.id;

  const threadId = resume === "last" ? await lastThreadIn(client, cwd) : resume;
  const method = flags["take-over"] ? "thread/takeOver" : "thread/resume";
  const { thread, snapshot } = await client.request(method, { threadId });
  if (thread.cwd !== cwd) printMessage(`The thread works in ${thread.cwd}.`);
  // Recovery writes its notices as the thread opens, before this client subscribes, so they come from the snapshot.
  const since = snapshot.entries.slice(snapshot.entries.findLastIndex(({ item }) => item.type !== "notice") + 1);
  for (const { item } of since) printNotice(item);

  const kept = pick(snapshot.options, (key) => key !== "plan" && threadOptions[key] === undefined);
  const looser = describeOptions(looserOf(kept, threadSettings(settings, {})));
  if (looser)
    printMessage(`The thread has settings of its own: ${looser}. An option on the command line overrides each.`);
  await client.request("thread/configure", { threadId, options: { ...kept, ...plan } }).catch((error: unknown) => {
    const locked = error instanceof CodeModeError && error.code === "thread_locked";
    throw locked ? new CodeModeError(error.code, `${error.message} To take it over, add --take-over.`) : error;
  });
  return threadId;
}

/** Runs a command that works on threads, as a client of the app protocol. Returns whether it succeeded. */
export async function runThreadCommand(invocation: Invocation, client: AppClient): Promise<boolean> {
  const { command, operands, resume, flags } = invocation;
  const clientInfo = { name: "code-mode", version: VERSION };
  await client.request("initialize", { clientInfo, capabilities: { wholeOutput: true } });
  if (command === "recover") return recoverEdits(client, operands[0] === "keep");
  if (REVIEW_COMMANDS.includes(command)) return reviewChanges(client, invocation);
  // The host starts while the input is read and the provider's SDK loads.
  void client.request("host/start", {});
  await mentionInterruptedEdits(client);
  client.listenToEach(({ method, params }) => method === "item/completed" && printNotice(params.item));
  const threadId = await openThread(client, invocation);
  const cwd = resume ? (await client.request("thread/read", { threadId })).thread.cwd : process.cwd();
  await startMcpServers(client, cwd, flags["mcp-config"] ?? []);
  answerApprovals(client);
  reportCommandChanges(client);
  return command === "run" ? runFiles(client, threadId, operands) : execPrompt(client, threadId, invocation);
}
