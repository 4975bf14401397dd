import { CodeModeError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { KeyedMutex } from "../../base/mutex.ts";
import { agentFolder, hasAgent } from "../../journal/agent-folders.ts";
import type { ThreadDirectory } from "../../journal/directory.ts";
import { Recorder } from "../../journal/recorder.ts";
import { summaryOf } from "../../journal/state/listing.ts";
import { ThreadView } from "../../journal/view.ts";
import { JournalWriter } from "../../journal/writer.ts";
import { toSnapshot } from "../../protocol/app/reducer.ts";
import type { OpenedThread } from "../../protocol/app/thread-methods.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { continueJournal } from "../claim.ts";
import type { LoadedThreads } from "../loaded-threads.ts";
import type { ThreadListener } from "../open-thread.ts";
import { AGENT_CUT_OFF, closeOpenWork } from "../recovery.ts";
import type { Child } from "./child.ts";
import type { LiveAgent } from "./queue.ts";

const READ_ONLY = "This is an agent's transcript, which can only be read.";

interface Transcript {
  view: ThreadView;
  /** The transcript as it is now. If its agent runs in this process, the events after that are published. */
  watch(): OpenedThread;
}

/** Finds child agents by their id alone, to show or to stop them. */
export class Transcripts {
  readonly #directory: ThreadDirectory;
  readonly #loaded: LoadedThreads;
  readonly #listener: ThreadListener;
  readonly #log: Log;
  readonly #repairs = new KeyedMutex<ThreadId>();

  constructor(directory: ThreadDirectory, loaded: LoadedThreads, listener: ThreadListener, log: Log) {
    this.#directory = directory;
    this.#loaded = loaded;
    this.#listener = listener;
    this.#log = log;
  }

  /** The thread that has this agent. Undefined for the id of a thread, which costs no search. */
  rootOf(id: ThreadId): ThreadId | undefined {
    const [directory, { byId }] = [this.#directory, this.#loaded];
    if (byId.has(id) || directory.has(id)) return undefined;
    const holds = (root: ThreadId): boolean => hasAgent(directory.folderOf(root), id) && directory.has(root);
    // A fork has copies of its source's transcripts, so the one that is running comes first.
    return byId.keys().find((root) => this.#liveIn(root, id)) ?? byId.keys().find(holds) ?? directory.ids().find(holds);
  }

  has(id: ThreadId): boolean {
    return this.rootOf(id) !== undefined;
  }

  /** For a request that only a thread can serve. */
  refuse(id: ThreadId): void {
    if (this.has(id)) throw new CodeModeError("invalid_input", `${READ_ONLY} Use the thread that started the agent.`);
  }

  /** `within` is the thread, or the agent, that shows it. That tells a fork's copy from its source's. */
  async open(id: ThreadId, within = id): Promise<Transcript> {
    const root = this.rootOf(within) ?? within;
    const agent = this.#liveIn(root, id);
    if (!agent && !hasAgent(this.#directory.folderOf(root), id))
      throw new CodeModeError("not_found", `There is no agent ${id}.`);
    const child = agent?.child;
    if (agent && !child) throw new CodeModeError("not_found", "This agent has not begun, so it has no transcript yet.");
    const view = child?.recorder.view ?? (await this.#repairs.run([id], () => this.#read(root, id)));
    return { view, watch: () => this.#watch(view, child) };
  }

  /** An agent that has ended is left as it is. */
  async stop(id: ThreadId, within: ThreadId): Promise<void> {
    const root = this.rootOf(within) ?? within;
    const agent = this.#liveIn(root, id);
    if (agent) return agent.stop();
    // One that is still queued has no transcript.
    const { view } = hasAgent(this.#directory.folderOf(root), id)
      ? await this.open(id, root)
      : await this.#loaded.get(root, "ifFree");
    if (view.hasOpenWork && !this.#loaded.byId.get(root)?.isWriter)
      throw new CodeModeError("thread_locked", "Another window or terminal runs this agent. Stop it there.");
  }

  #liveIn(root: ThreadId, id: ThreadId): LiveAgent | undefined {
    return this.#loaded.byId.get(root)?.writable?.family.agents.live.get(id);
  }

  #watch(view: ThreadView, child: Child | undefined): OpenedThread {
    child?.recorder.flush();
    if (child) child.publish = (events) => this.#listener.publish(events, true);
    const thread = summaryOf(view.listing, view.hasOpenWork ? { type: "active", activeFlags: [] } : { type: "idle" });
    return { thread, snapshot: toSnapshot(view.state), readOnly: READ_ONLY };
  }

  /** What a crash left open is ended at the first look, so that recovering a thread need not read all its agents. */
  async #read(root: ThreadId, id: ThreadId): Promise<ThreadView> {
    const view = await ThreadView.open(id, agentFolder(this.#directory.folderOf(root), id));
    if (!view.hasOpenWork || !(await this.#loaded.get(root, "ifFree")).isWriter) return view;
    const writer = new JournalWriter(view, await continueJournal(view, () => {}), () => {}, this.#log);
    const recorder = new Recorder(writer, () => {});
    closeOpenWork(recorder, AGENT_CUT_OFF, []);
    recorder.close();
    await writer.close();
    return view;
  }
}
