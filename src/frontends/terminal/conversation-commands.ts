import { CodeModeError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import {
  BUILTIN_COMMANDS,
  type BuiltinName,
  qualifiedName,
  type SlashCommand,
} from "../../protocol/app/customisations.ts";
import { savedCellIn } from "../../protocol/app/slash-calls.ts";
import type { ThreadOptions } from "../../protocol/app/thread-options.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import { printLines, printMessage } from "./console.ts";
import { columns } from "./help.ts";
import { startThread } from "./open-thread.ts";
import { reviewChanges } from "./review.ts";
import { snapshotOf, stopWork } from "./running-work.ts";
import type { TerminalRun } from "./terminal-run.ts";

export interface CurrentThread {
  thread: ThreadSummary;
  leave(): void;
}

type Action = (run: TerminalRun, current: CurrentThread, typed: string) => Promise<void>;

interface ConversationCommand extends SlashCommand {
  action: Action;
}

async function configure(run: TerminalRun, { thread }: CurrentThread, options: ThreadOptions): Promise<void> {
  await run.client.request("thread/configure", { threadId: thread.id, options });
}

function reviewing(command: "diff" | "undo" | "redo"): Action {
  return async ({ client, invocation }, { thread }) => {
    await reviewChanges(client, { ...invocation, command, thread: thread.id });
  };
}

/** The terminal's versions of the commands that the sidebar also has. */
const SHARED: Record<BuiltinName, Action> = {
  async new(run, current) {
    const threadId = current.thread.id;
    await stopWork(run.client, threadId);
    for (const { sessionId, command } of (await snapshotOf(run.client, threadId)).processes) {
      await run.client.request("process/stop", { threadId, sessionId });
      printMessage(`Stopped ${JSON.stringify(command)}.`);
    }
    await run.client.request("thread/unsubscribe", { threadId });
    current.thread = await startThread(run);
    printMessage("This is a new thread.");
  },
  async plan(run, current, request) {
    const { options } = await snapshotOf(run.client, current.thread.id);
    const plan = request !== "" || !options.plan;
    await configure(run, current, { ...options, plan });
    printMessage(plan ? "Plan mode is on: the model reads and proposes, and changes nothing." : "Plan mode is off.");
    if (request) await sendMessage(run, current, request);
  },
  async model(run, current, id) {
    const { model } = run;
    if (id) {
      // A model that cannot be used must not replace the one that works.
      await model.resolve(id);
      const { model: _, ...options } = (await snapshotOf(run.client, current.thread.id)).options;
      model.switchTo(id);
      await configure(run, current, { ...options, terminalModel: model.remembered });
    }
    printMessage(`The model is ${model.settings.model}.`);
  },
  async compact({ client }, { thread }) {
    await client.request("thread/compact/start", { threadId: thread.id });
  },
  review: reviewing("diff"),
  undo: reviewing("undo"),
};

function terminalOnly(name: string, description: string, action: Action): ConversationCommand {
  return { kind: "builtin", name, description, argumentHint: "", action };
}

export const CONVERSATION_COMMANDS: readonly ConversationCommand[] = [
  ...BUILTIN_COMMANDS.map((command) => ({
    ...command,
    // A terminal has no list of models to pick from.
    ...(command.name === "model" && { argumentHint: "[PROVIDER/NAME]" }),
    action: SHARED[command.name],
  })),
  terminalOnly("redo", "Take back the last undo", reviewing("redo")),
  terminalOnly("retry", "Go on with a turn that failed or was stopped", async ({ client }, { thread }) => {
    const turn = (await snapshotOf(client, thread.id)).turns.at(-1);
    if (!turn) throw new CodeModeError("not_found", "There is no turn to try again. Type a message.");
    await client.request("turn/retry", { threadId: thread.id, turnId: turn.id });
  }),
  terminalOnly("help", "List these, and your own commands and skills", async (run, current) => {
    const commands = await listCommands(run, current);
    printLines(
      columns(commands.map((each) => [clip(`/${each.name} ${each.argumentHint}`, 40), clip(each.description, 70)])),
    );
  }),
  terminalOnly("exit", "Stop what runs, and leave", async (_, current) => current.leave()),
];

export async function listCommands({ client }: TerminalRun, { thread }: CurrentThread): Promise<SlashCommand[]> {
  const { data } = await client.request("slashCommand/list", { cwd: thread.cwd });
  const taken = new Set(CONVERSATION_COMMANDS.map(({ name }) => name));
  const own = data.map((each) => (taken.has(each.name.toLowerCase()) ? { ...each, name: qualifiedName(each) } : each));
  return [...CONVERSATION_COMMANDS, ...own];
}

/** Runs the saved cell that the text calls, or else gives the text to the model. */
export async function sendMessage({ client }: TerminalRun, { thread }: CurrentThread, text: string): Promise<void> {
  const source = await savedCellIn(text, client, thread.cwd);
  if (source) await client.request("cell/run", { threadId: thread.id, source });
  else await client.request("turn/start", { threadId: thread.id, input: [{ type: "text", text }] });
}
