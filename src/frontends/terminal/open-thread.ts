import { CodeModeError } from "../../base/errors.ts";
import { formatNumber } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { Item } from "../../protocol/app/items.ts";
import { type ThreadOptions, threadSettings } from "../../protocol/app/thread-options.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { describeOptions, looserOf, pick } from "../../server/thread-options.ts";
import { printMessage } from "./console.ts";
import type { TerminalRun } from "./terminal-run.ts";

/** Prints the item if it is a notice that the sidebar would show. */
function printNotice(item: Item): void {
  if (item.type === "notice" && item.text) printMessage(item.text);
  if (item.type !== "contextCompaction" || item.status !== "completed") return;
  const [before, after] = [item.tokensBefore, item.tokensAfter ?? 0].map(formatNumber);
  printMessage(`The model's history was compacted from ${before} tokens to ${after}.`);
}

export function printNotices(client: AppClient): void {
  client.listenToEach(({ method, params }) => method === "item/completed" && printNotice(params.item));
}

async function lastThreadIn(client: AppClient, cwd: string): Promise<ThreadId> {
  const [last] = (await client.request("thread/list", { cwd, limit: 1 })).data;
  if (!last) throw new CodeModeError("not_found", `There is no thread to resume in ${cwd}. Leave out --resume.`);
  return last.id;
}

function optionsOf({ invocation: { flags }, model }: TerminalRun): ThreadOptions {
  return { ...(flags.plan && { plan: true }), ...(model.settings.model && { terminalModel: model.remembered }) };
}

export async function startThread(run: TerminalRun): Promise<ThreadSummary> {
  return (await run.client.request("thread/start", { cwd: process.cwd(), options: optionsOf(run) })).thread;
}

export async function resumeThread(run: TerminalRun, named: ThreadId | "last"): Promise<ThreadSummary> {
  const { client, model, invocation } = run;
  const { flags, settings, threadOptions } = invocation;
  const threadId = named === "last" ? await lastThreadIn(client, process.cwd()) : named;
  const method = flags["take-over"] ? "thread/takeOver" : "thread/resume";
  const { thread, snapshot } = await client.request(method, { threadId });
  if (thread.cwd !== process.cwd()) printMessage(`The thread works in ${thread.cwd}.`);
  // Recovery writes its notices as the thread opens, before this client subscribes, so they come from the snapshot.
  const since = snapshot.entries.slice(snapshot.entries.findLastIndex(({ item }) => item.type !== "notice") + 1);
  for (const { item } of since) printNotice(item);

  model.resume(snapshot.options);
  const kept = pick(snapshot.options, (key) => key !== "plan" && threadOptions[key] === undefined);
  const looser = describeOptions(looserOf(kept, threadSettings(settings, {})));
  if (looser)
    printMessage(`The thread has settings of its own: ${looser}. An option on the command line overrides each.`);
  const options = { ...kept, ...optionsOf(run), terminalModel: model.remembered };
  await client.request("thread/configure", { threadId, options }).catch((error: unknown) => {
    const locked = error instanceof CodeModeError && error.code === "thread_locked";
    throw locked ? new CodeModeError(error.code, `${error.message} To take it over, add --take-over.`) : error;
  });
  return thread;
}
