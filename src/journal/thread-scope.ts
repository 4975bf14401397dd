import type { Model } from "../models/model.ts";
import type { AgentRef } from "../protocol/app/agents.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { Usage } from "../protocol/app/usage.ts";
import type { CellId, ThreadId, TurnId } from "../protocol/ids.ts";
import type { ThreadContents } from "./contents.ts";
import type { Recorder } from "./recorder.ts";

/** What makes a thread a child agent. The root is the person's own thread, from which it descends. */
export interface AgentScope {
  /** The root's turn and cell that the work belongs to, and the agents from the root's child down to this one. */
  readonly origin: { turnId: TurnId | null; cellId: CellId | null; agents: AgentRef[] };
  /** The custom agent that it is, if any. */
  readonly name: string | undefined;
  /** The same for the children of equal calls. */
  readonly workKey: string;
  /** The same for all of the root's agents, whose prompts begin alike. */
  readonly cacheKey: string;
  /** The end of its system prompt. */
  readonly instructions: string;
  /** The model, held to any number of requests that the custom agent's file allows. */
  limited(model: Model): Model;
  /** Adds to its row, and to the usage of each thread above it. */
  spent(usage: Usage): void;
  /** Shows it, and each agent above it, as waiting for the answer that `job` waits for. */
  whileAsking<Result>(job: () => Promise<Result>): Promise<Result>;
}

/** What the parts of one writable thread share. It exists only once the thread is locked and fully loaded. */
export interface ThreadScope {
  readonly id: ThreadId;
  readonly recorder: Recorder;
  readonly contents: ThreadContents;
  readonly settings: () => ThreadSettings;
  readonly agent?: AgentScope;
}
