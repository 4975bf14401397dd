import { CodeModeError } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { threadSettings } from "../../protocol/app/thread-options.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { describeOptions, looserOf, pick } from "../../server/thread-options.ts";
import type { Job } from "./command-line.ts";
import { newsOf } from "./news.ts";
import { say } from "./console.ts";

async function lastThreadIn(client: AppClient, cwd: string): Promise<ThreadId> {
  const [last] = (await client.request("thread/list", { cwd, limit: 1 })).data;
  if (!last) throw new CodeModeError("not_found", `There is no thread to resume in ${cwd}. Leave out --resume.`);
  return last.id;
}

/** Starts the job's thread in the current folder, or resumes the one that it names. */
export async function openThread(client: AppClient, job: Job): Promise<ThreadId> {
  const [cwd, plan] = [process.cwd(), job.flags.plan ? { plan: true } : undefined];
  if (!job.resume) return (await client.request("thread/start", { cwd, options: plan })).thread.id;

  const threadId = job.resume === "last" ? await lastThreadIn(client, cwd) : job.resume;
  const { thread, snapshot } = await client.request(job.flags["take-over"] ? "thread/takeOver" : "thread/resume", {
    threadId,
  });
  if (thread.cwd !== cwd) say(`The thread works in ${thread.cwd}.`);
  // What became of the earlier work is written as the thread opens, before there is a client to tell.
  const since = snapshot.entries.slice(snapshot.entries.findLastIndex(({ item }) => item.type !== "notice") + 1);
  for (const news of since.map(({ item }) => newsOf(item))) if (news) say(news);

  const kept = pick(snapshot.options, (key) => key !== "plan" && job.chosen[key] === undefined);
  const looser = describeOptions(looserOf(kept, threadSettings(job.settings, {})));
  if (looser) say(`The thread has settings of its own: ${looser}. An option on the command line overrides each.`);
  await client.request("thread/configure", { threadId, options: { ...kept, ...plan } }).catch((error: unknown) => {
    const locked = error instanceof CodeModeError && error.code === "thread_locked";
    throw locked ? new CodeModeError(error.code, `${error.message} To take it over, add --take-over.`) : error;
  });
  return threadId;
}
