import { CodeModeError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { SlashCommand } from "../../protocol/app/customisations.ts";
import type { ThreadOptions } from "../../protocol/app/thread-options.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import { printLines, printMessage } from "./console.ts";
import { snapshotOf, stopWork } from "./ending.ts";
import { columns } from "./help.ts";
import { startThread } from "./open-thread.ts";
import { reviewChanges } from "./review.ts";
import type { TerminalRun } from "./terminal-run.ts";

export interface CurrentThread {
  thread: ThreadSummary;
  leave(): void;
}

interface ConversationCommand {
  about: string;
  /** What may follow its name. */
  argument?: string;
  run(run: TerminalRun, current: CurrentThread, argument: string): Promise<void>;
}

async function configure(run: TerminalRun, { thread }: CurrentThread, options: ThreadOptions): Promise<void> {
  await run.client.request("thread/configure", { threadId: thread.id, options });
}

const reviewing = (command: "diff" | "undo" | "redo", about: string): ConversationCommand => ({
  about,
  async run({ client, invocation }, { thread }) {
    await reviewChanges(client, { ...invocation, command, thread: thread.id });
  },
});

const COMMANDS: Record<string, ConversationCommand> = {
  new: {
    about: "Stop what runs, and start a new thread",
    async run(run, current) {
      const threadId = current.thread.id;
      await stopWork(run.client, threadId);
      for (const { sessionId, command } of (await snapshotOf(run.client, current.thread.id)).processes) {
        await run.client.request("process/stop", { threadId, sessionId });
        printMessage(`Stopped ${JSON.stringify(command)}.`);
      }
      await run.client.request("thread/unsubscribe", { threadId });
      current.thread = await startThread(run);
      printMessage("This is a new thread.");
    },
  },
  plan: {
    about: "Turn plan mode on or off",
    argument: "[request]",
    async run(run, current, request) {
      const { options } = await snapshotOf(run.client, current.thread.id);
      const plan = request !== "" || !options.plan;
      await configure(run, current, { ...options, plan });
      printMessage(plan ? "Plan mode is on: the model reads and proposes, and changes nothing." : "Plan mode is off.");
      const input = [{ type: "text", text: request } as const];
      if (request) await run.client.request("turn/start", { threadId: current.thread.id, input });
    },
  },
  model: {
    about: "Show the model, or go on with another",
    argument: "[PROVIDER/NAME]",
    async run(run, current, id) {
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
  },
  compact: {
    about: "Replace the model's history with a summary",
    async run({ client }, { thread }) {
      await client.request("thread/compact/start", { threadId: thread.id });
    },
  },
  retry: {
    about: "Go on with a turn that failed or was stopped",
    async run(run, current) {
      const turn = (await snapshotOf(run.client, current.thread.id)).turns.at(-1);
      if (!turn) throw new CodeModeError("not_found", "There is no turn to try again. Type a message.");
      await run.client.request("turn/retry", { threadId: current.thread.id, turnId: turn.id });
    },
  },
  review: reviewing("diff", "Print the waiting changes"),
  undo: reviewing("undo", "Undo them"),
  redo: reviewing("redo", "Take back the last undo"),
  help: {
    about: "List these, and your own commands and skills",
    async run(run, current) {
      const commands = await listCommands(run, current);
      printLines(
        columns(commands.map((each) => [clip(`/${each.name} ${each.argumentHint}`, 40), clip(each.description, 70)])),
      );
    },
  },
  exit: { about: "Stop what runs, and leave", run: async (_, current) => current.leave() },
};

/** Any other line that starts with a slash is a message, which may name a skill. */
export const CONVERSATION_COMMANDS: ReadonlyMap<string, ConversationCommand> = new Map(Object.entries(COMMANDS));

export async function listCommands({ client }: TerminalRun, { thread }: CurrentThread): Promise<SlashCommand[]> {
  const { data } = await client.request("slashCommand/list", { cwd: thread.cwd });
  const ours = [...CONVERSATION_COMMANDS].map(([name, { about, argument = "" }]): SlashCommand => {
    return { kind: "builtin", name, description: about, argumentHint: argument };
  });
  return [...ours, ...data];
}
