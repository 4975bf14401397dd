import { randomUUID } from "node:crypto";
import { allowsTool, type ToolFilter } from "../../agent/customisations/vendor-tools.ts";
import { CodeModeError } from "../../base/errors.ts";
import { listSome } from "../../base/text.ts";
import type { ToolRegistry } from "../../cells/catalog/tool-registry.ts";
import type { Generations } from "../../cells/session/generations.ts";
import type { SavedStore } from "../../cells/session/saved-store.ts";
import type { Step } from "../../journal/state/file-history.ts";
import type { AgentScope, ThreadScope } from "../../journal/thread-scope.ts";
import { fullNameOf } from "../../mcp/outside.ts";
import type { AgentRow } from "../../protocol/app/agents.ts";
import { NO_USAGE } from "../../protocol/app/usage.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { AGENT_TOOL, type AgentInput, type AgentStarter } from "../../tools/agent.ts";
import type { AgentEffects, PlannedCall } from "../../tools/planned-call.ts";
import type { CallOrigin, ToolContext, ToolDeclaration } from "../../tools/tool.ts";
import type { Family } from "../family.ts";
import { Child, type ChildThread } from "./child.ts";
import { type LiveAgent, MAX_DEPTH } from "./queue.ts";
import type { Reuse } from "./reuse.ts";
import { Row } from "./row.ts";
import { requestLimit, type Task, taskOf } from "./task.ts";

const MAX_NAMED_FILES = 50;

/** What a child takes over from its parent. */
export interface Inherited {
  family: Family;
  /** Its parent's, or fewer. */
  tools: ToolRegistry;
}

type Connect = (thread: ThreadScope, store: SavedStore, generations: Generations, inherited: Inherited) => ChildThread;

/** One call to `agent` that the gate has let through. */
interface AgentCall {
  task: Task;
  agent: AgentScope;
  id: ThreadId;
  row: Row;
  live: LiveAgent;
  /** What its predecessors changed. Set as it begins. */
  builtOn: Step[];
}

/** The agents that one thread starts, from the call to its result. */
export class Children implements AgentStarter {
  readonly #thread: ThreadScope;
  readonly #own: Inherited;
  readonly #reuse: Reuse;
  readonly #connect: Connect;
  /** Siblings with the same tools share a registry, and with it a catalog. */
  readonly #narrowed = new Map<string, ToolRegistry>();

  constructor(thread: ThreadScope, own: Inherited, reuse: Reuse, connect: Connect) {
    this.#thread = thread;
    this.#own = own;
    this.#reuse = reuse;
    this.#connect = connect;
  }

  async plan(input: AgentInput, { origin }: ToolContext): Promise<PlannedCall> {
    const task = await taskOf(input, this.#thread, this.#own.family);
    const row: AgentRow = { id: randomUUID() as ThreadId, label: task.label, phase: "queued", usage: NO_USAGE };
    return {
      kind: "agent",
      subject: task.label,
      row,
      run: (effects, signal) => this.#run(task, row, origin, effects, signal),
    };
  }

  async #run(
    task: Task,
    queued: AgentRow,
    origin: CallOrigin,
    effects: AgentEffects,
    signal: AbortSignal,
  ): Promise<unknown> {
    const { agents: queue } = this.#own.family;
    const { id } = queued;
    const row = new Row(queued, this.#thread, origin.turnId, effects);
    const [stopping, ended] = [new AbortController(), Promise.withResolvers<void>()];
    const stop = (why: string): void => stopping.abort(new CodeModeError("cancelled", why));
    const live: LiveAgent = {
      predecessors: [],
      stop() {
        stop("The user stopped this agent.");
        return ended.promise;
      },
    };
    const call: AgentCall = { task, id, row, live, agent: this.#scopeFor(task, id, origin, row), builtOn: [] };

    const parentStopped = (): void => stop("The work that started this agent was stopped.");
    // As with any call, one that has begun to change something outlasts its script, and no other does.
    const scriptEnded = (): void => {
      live.child?.recorder.flush();
      if (signal.aborted) parentStopped();
      else if (!row.hasEffects) stop("The script that started this agent ended first.");
    };
    signal.addEventListener("abort", parentStopped);
    effects.callerGone.addEventListener("abort", scriptEnded);
    if (effects.callerGone.aborted) scriptEnded();
    queue.live.set(id, live);
    try {
      const work = (): Promise<unknown> =>
        queue.run(call.agent.origin, () => this.#begin(call, stopping.signal), stopping.signal);
      return await this.#reuse.once(task.identity, origin, work, {
        id,
        authors: () => [...live.predecessors, id],
        builtOn: () => call.builtOn,
        reused: (author) => row.change({ id: author, phase: "reused" }),
      });
    } finally {
      signal.removeEventListener("abort", parentStopped);
      effects.callerGone.removeEventListener("abort", scriptEnded);
      queue.live.delete(id);
      ended.resolve();
    }
  }

  #scopeFor({ label, custom, identity, instructions }: Task, id: ThreadId, origin: CallOrigin, row: Row): AgentScope {
    const { turnId, cellId, agents } = this.#thread.agent?.origin ?? { ...origin, agents: [] };
    return {
      origin: { turnId, cellId, agents: [...agents, { id, label }] },
      name: custom?.name,
      workKey: this.#reuse.keyOf(identity),
      cacheKey: `agents-${this.#own.family.root.id}`,
      instructions,
      limited: requestLimit(custom?.maxTurns),
      spent: row.spent,
      whileAsking: row.whileAsking,
    };
  }

  async #begin(call: AgentCall, signal: AbortSignal): Promise<unknown> {
    const { family } = this.#own;
    const { root, app } = family;
    const { task, id, agent, row, live } = call;
    live.predecessors = root.contents.results.unfinished(agent.workKey).filter((each) => !family.agents.live.has(each));
    call.builtOn = family.results.changesBy(live.predecessors);
    const news = await this.#newsOf(call.builtOn);
    signal.throwIfAborted();

    const inherited = { family, tools: this.#toolsFor(agent.origin.agents.length, task.custom?.tools) };
    const child = (live.child = new Child(task, {
      id,
      parentId: this.#thread.id,
      root,
      agent,
      log: app.log,
      connect: (...parts) => this.#connect(...parts, inherited),
      follow: (events) => row.follow(events),
    }));
    if (news) child.recorder.note(news);
    root.recorder.record({ type: "agentBegun", key: agent.workKey, id });
    row.change({ phase: "running" });
    return child.run(signal);
  }

  /** What an agent that starts again is told. */
  async #newsOf(builtOn: readonly Step[]): Promise<string | undefined> {
    const { namer } = this.#own.family;
    const paths = new Set(builtOn.map(({ path }) => path));
    if (paths.size === 0) return undefined;
    const names = listSome([...paths].map(await namer()), MAX_NAMED_FILES);
    return `An earlier agent began this task, and changed these files. Read them, and go on from there: ${names}.`;
  }

  #toolsFor(depth: number, filter: ToolFilter | undefined): ToolRegistry {
    const { tools } = this.#own;
    if (depth < MAX_DEPTH && !filter) return tools;
    const allows = (tool: ToolDeclaration): boolean =>
      (depth < MAX_DEPTH || tool.name !== AGENT_TOOL) && (!filter || allowsTool(filter, tool.name, fullNameOf(tool)));
    const key = JSON.stringify(filter ?? null);
    const narrowed = this.#narrowed.get(key) ?? tools.narrowed(allows);
    this.#narrowed.set(key, narrowed);
    return narrowed;
  }
}
