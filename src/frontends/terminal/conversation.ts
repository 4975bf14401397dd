// `code-mode chat`, which is also what bare `code-mode` runs.

import { messageOf } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { VERSION } from "../../base/version.ts";
import type { CellItem } from "../../protocol/app/items.ts";
import { builtinIn } from "../../protocol/app/slash-calls.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import { textOf } from "../../protocol/content.ts";
import { bottomLine } from "./bottom-line.ts";
import { printLines, printMessage, stripControls } from "./console.ts";
import { CONVERSATION_COMMANDS, type CurrentThread, listCommands, sendMessage } from "./conversation-commands.ts";
import { describeFailure } from "./progress.ts";
import { printReplies } from "./replies.ts";
import { snapshotOf, stopAtExit, stopWork } from "./running-work.ts";
import type { TerminalRun } from "./terminal-run.ts";
import { printFailure, printSummary } from "./turn-summary.ts";

/** Each line is a message, which steers the turn if one is running. */
export class Conversation {
  readonly #run: TerminalRun;
  readonly #current: CurrentThread;
  readonly #ended = Promise.withResolvers<boolean>();
  /** Lines are handled in the order that they were typed. */
  readonly #queue = new Mutex();

  constructor(run: TerminalRun, thread: ThreadSummary) {
    this.#run = run;
    this.#current = { thread, leave: () => this.#ended.resolve(true) };
  }

  /** Resolves when the person leaves. */
  run(): Promise<boolean> {
    const { client, model, invocation, beforeExit } = this.#run;
    const { thread } = this.#current;
    printLines(`Code Mode ${VERSION}, with ${model.settings.model}, in ${thread.cwd}`, "bold");
    if (invocation.resume) printLines(`Going on in: ${thread.name ?? thread.preview}`);
    printLines("Type while it works to steer it. Ctrl+C stops it, Ctrl+D leaves, and /help lists commands.", "dim");

    printReplies(client);
    client.listenToEach(({ method, params }) => {
      if (method === "item/completed" && params.item.type === "userMessage" && params.item.steering === "returned")
        printMessage("The turn ended before the model had your last message. Up brings it back, and /retry sends it.");
      if (method === "item/completed" && params.item.type === "cell" && params.item.author === "user")
        this.#printCell(params.item);
      if (method !== "turn/completed") return;
      printFailure(params.turn);
      this.#inOrder(() => printSummary(client, params.threadId, params.turn.id));
    });
    bottomLine.onInterrupt = () => void this.#interrupt();
    bottomLine.read({
      prompt: "> ",
      take: (line) => this.#inOrder(() => this.#take(line)),
      complete: (line) => this.#complete(line),
    });
    beforeExit.defer(() => this.#close());
    this.#inOrder(() => this.#take(invocation.operands.join(" ")));
    return this.#ended.promise;
  }

  /** Prints the result of a saved cell that the person ran. */
  #printCell(cell: CellItem): void {
    printLines(textOf(cell.output).trimEnd());
    // Without --quiet, the progress lines have the failure already.
    const failure = this.#run.invocation.flags.quiet && describeFailure(cell);
    if (failure) printLines(failure, "yellow");
  }

  #inOrder(work: () => Promise<void>): void {
    this.#queue.run(work).catch((error: unknown) => printMessage(messageOf(error)));
  }

  async #take(line: string | undefined): Promise<void> {
    if (line === undefined) return this.#current.leave();
    const text = line.trim();
    const builtin = builtinIn(text, CONVERSATION_COMMANDS);
    if (builtin) await builtin.command.action(this.#run, this.#current, builtin.typed);
    else if (text !== "") await sendMessage(this.#run, this.#current, text);
  }

  async #complete(line: string): Promise<string[]> {
    if (!line.startsWith("/")) return [];
    const commands = await listCommands(this.#run, this.#current);
    return commands.map(({ name }) => stripControls(`/${name} `)).filter((each) => each.startsWith(line));
  }

  /** Ctrl+C stops what runs, and leaves only when nothing does. */
  async #interrupt(): Promise<void> {
    const hasStopped = await stopWork(this.#run.client, this.#current.thread.id).catch(() => false);
    if (!hasStopped) process.emit("SIGINT");
  }

  async #close(): Promise<void> {
    const { client } = this.#run;
    const threadId = this.#current.thread.id;
    bottomLine.close();
    await stopAtExit(client, threadId);
    await this.#queue.run(async () => {
      const { entries } = await snapshotOf(client, threadId);
      if (entries.length > 0) printMessage(`To go on, run: code-mode --resume ${threadId}`);
    });
  }
}
