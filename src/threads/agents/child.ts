import type { Turns } from "../../agent/turns.ts";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Generations } from "../../cells/session/generations.ts";
import type { SavedStore } from "../../cells/session/saved-store.ts";
import { agentFolder } from "../../journal/agent-folders.ts";
import { JournalFile } from "../../journal/file.ts";
import { Recorder } from "../../journal/recorder.ts";
import { JOURNAL_VERSION } from "../../journal/records.ts";
import type { AgentScope, ThreadScope } from "../../journal/thread-scope.ts";
import { ThreadView } from "../../journal/view.ts";
import { JournalWriter } from "../../journal/writer.ts";
import { saidIn } from "../../models/model.ts";
import { shapedAnswer } from "../../models/schemas/shaped-answer.ts";
import type { NumberedEvent } from "../../protocol/app/events.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { ThreadStore } from "../thread-store.ts";
import type { Task } from "./task.ts";

/** What a child needs of its `WritableThread`. */
export interface ChildThread {
  turns: Turns;
  close(why: string): Promise<void>;
}

interface ChildParts {
  id: ThreadId;
  parentId: ThreadId;
  root: ThreadScope;
  agent: AgentScope;
  log: Log;
  connect(thread: ThreadScope, store: SavedStore, generations: Generations): ChildThread;
  /** Hears all of the child's events. */
  follow(events: readonly NumberedEvent[]): void;
}

/** One child agent: a thread with a journal of its own, which does one task and then closes. */
export class Child {
  readonly recorder: Recorder;
  /** Set once a client has opened its transcript. */
  publish: ((events: NumberedEvent[]) => void) | undefined;
  readonly #task: Task;
  readonly #parts: ChildParts;
  readonly #writer: JournalWriter;

  constructor(task: Task, parts: ChildParts) {
    const { id, parentId, root, log } = parts;
    const { folder: rootFolder, listing } = root.recorder.view;
    const folder = agentFolder(rootFolder, id);
    const header = { version: JOURNAL_VERSION, id, parentId, cwd: listing.cwd, createdAt: Date.now() / 1000 };
    this.#task = task;
    this.#parts = parts;
    this.#writer = new JournalWriter(
      new ThreadView(id, folder, header),
      JournalFile.beginChild(folder, header),
      () => {},
      log,
    );
    this.recorder = new Recorder(this.#writer, (events) => {
      parts.follow(events);
      if (events.length > 0) this.publish?.(events);
    });
    this.recorder.record({ type: "named", name: task.label });
  }

  /** Gives its result. However it ends, its cells, processes and own agents have ended first. */
  async run(signal: AbortSignal): Promise<unknown> {
    const { recorder } = this;
    const { id, agent } = this.#parts;
    const { prompt, schema, settings } = this.#task;
    const store = new ThreadStore(recorder);
    let thread: ChildThread | undefined;
    let closed: Promise<void> | undefined;
    const close = (why: string): Promise<void> | undefined => (closed ??= thread?.close(why));
    const stop = (): void => void close(messageOf(signal.reason));
    signal.addEventListener("abort", stop);
    try {
      const scope = { id, recorder, contents: await recorder.view.contents(), settings, agent };
      signal.throwIfAborted();
      const { turns } = (thread = this.#parts.connect(scope, store, store.generations(settings)));
      const ask = (text: string): Promise<string> => answerTo(text, turns, scope, signal);
      return await (schema ? shapedAnswer(schema, (correction) => ask(correction ?? prompt)) : ask(prompt));
    } finally {
      signal.removeEventListener("abort", stop);
      await Promise.allSettled([close("The agent has finished.")]);
      await store.saved();
      recorder.close();
      await this.#writer.close();
    }
  }
}

/** Runs one turn, and gives the model's last message. */
async function answerTo(text: string, turns: Turns, { contents }: ThreadScope, signal: AbortSignal): Promise<string> {
  const { status, error } = await turns.outcome((await turns.start([{ type: "text", text }])).id);
  if (error) throw new CodeModeError(error.code, error.message);
  if (status !== "completed") throw signal.reason ?? new CodeModeError("cancelled", "The agent was stopped.");
  const reply = contents.history.messages.findLast((message) => message.role === "assistant");
  return saidIn(reply?.content ?? []);
}
