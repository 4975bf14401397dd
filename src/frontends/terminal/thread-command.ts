import { VERSION } from "../../base/version.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { answerApprovals } from "./approvals.ts";
import type { Job } from "./command-line.ts";
import { mentionInterruptedEdits, recoverEdits } from "./edits.ts";
import { execPrompt } from "./exec.ts";
import { startMcpServers } from "./mcp.ts";
import { tellNews } from "./news.ts";
import { openThread } from "./open-thread.ts";
import { runFiles } from "./run.ts";

/** Does a job in a thread, and returns whether it succeeded. */
export async function doJob(job: Job, client: AppClient): Promise<boolean> {
  const clientInfo = { name: "code-mode", version: VERSION };
  await client.request("initialize", { clientInfo, capabilities: { wholeOutput: true } });
  if (job.command === "recover") return recoverEdits(client, job.operands[0] === "keep");
  // The host starts while the input is read and the provider's SDK loads.
  void client.request("host/start", {});
  await mentionInterruptedEdits(client);
  tellNews(client);
  const threadId = await openThread(client, job);
  const cwd = job.resume ? (await client.request("thread/read", { threadId })).thread.cwd : process.cwd();
  await startMcpServers(client, cwd, job.flags["mcp-config"] ?? []);
  answerApprovals(client);
  return job.command === "run" ? runFiles(client, threadId, job.operands) : execPrompt(client, threadId, job);
}
