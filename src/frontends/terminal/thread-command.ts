import { VERSION } from "../../base/version.ts";
import { answerApprovals } from "./approvals.ts";
import { reportCommandChanges } from "./command-changes.ts";
import { Conversation } from "./conversation.ts";
import { execPrompt } from "./exec.ts";
import { REVIEW_COMMANDS } from "./flags.ts";
import { reviewHooks } from "./hooks.ts";
import { showLiveLine } from "./live-line.ts";
import { manageServers, startMcpServers } from "./mcp.ts";
import { printNotices, resumeThread, startThread } from "./open-thread.ts";
import { showProgress } from "./progress.ts";
import { mentionInterruptedEdits, recoverEdits } from "./recover.ts";
import { reviewChanges } from "./review.ts";
import { runFiles } from "./run.ts";
import { reportSilence } from "./silence.ts";
import type { TerminalRun } from "./terminal-run.ts";
import { listSavedCells, runSavedCell } from "./tool.ts";

/** Runs a command that works on threads, as a client of the app protocol. Returns whether it succeeded. */
export async function runThreadCommand(run: TerminalRun): Promise<boolean> {
  const { client, invocation } = run;
  const { command, operands, resume, flags } = invocation;
  const clientInfo = { name: "code-mode", version: VERSION };
  await client.request("initialize", { clientInfo, capabilities: { wholeOutput: true } });
  if (command === "servers") return manageServers(client, operands);
  if (command === "recover") return recoverEdits(client, operands[0] === "keep");
  if (command === "hooks") return reviewHooks(client, operands);
  if (REVIEW_COMMANDS.includes(command)) return reviewChanges(client, invocation);
  if (command === "tool" && operands.length === 0) return listSavedCells(client);
  // The host starts while the input is read and the provider's SDK loads.
  void client.request("host/start", {});
  await mentionInterruptedEdits(client);
  printNotices(client);
  const thread = await (resume ? resumeThread(run, resume) : startThread(run));
  await startMcpServers(client, thread.cwd, flags["mcp-config"] ?? []);
  answerApprovals(client);
  reportSilence(client);
  if (!flags.quiet) {
    // A program that the person wrote prints for itself.
    if (command !== "run" && command !== "tool") showProgress(client);
    reportCommandChanges(client);
    showLiveLine(client);
  }
  if (command === "run") return runFiles(run, thread.id);
  if (command === "tool") return runSavedCell(run, thread.id);
  return command === "exec" ? execPrompt(run, thread.id) : new Conversation(run, thread).run();
}
