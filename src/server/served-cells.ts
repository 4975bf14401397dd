// Cells for another product's agent. `code-mode mcp` and the editor's language-model tools are both thin over this.

import type { AppScope } from "../agent/app-scope.ts";
import { textResult } from "../agent/toolbox.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { declareCodeTools } from "../cells/catalog/code-declarations.ts";
import { announceTools } from "../cells/catalog/outside/announcements.ts";
import type { CodeToolName, ToolResult } from "../cells/code-tools.ts";
import type { ModelTool } from "../models/model.ts";
import { realPath } from "../os/paths.ts";
import type { AppClient } from "../protocol/app/client.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { WritableThread } from "../threads/writable-thread.ts";
import { agent } from "../tools/agent.ts";
import { askModel } from "../tools/ask-model.ts";

/** MCP's SDKs and Codex give up on a call after 60 s. */
const HAND_BACK_MS = 45_000;
/** It comes first, since some clients cut a long description. */
const PREFACE =
  "Runs JavaScript in Code Mode, to do many steps in one call: sandboxed, and with edits that the user can undo. " +
  "Call it with an empty source to get the current declarations of all its tools. " +
  `After ${HAND_BACK_MS / 1000} s a cell runs on and gives its id: call wait.`;

/** What served cells need of the owner. */
export interface CellOwner {
  app: AppScope;
  writable(id: ThreadId): Promise<WritableThread>;
}

export interface Caller {
  cwd: string;
  /** The thread's name in the sidebar. */
  title: string;
  /** The agent was given `declare()`'s words with its tools. If not, it gets them with its first failure. */
  hasDeclarations: boolean;
  handBackMs?: number;
}

function isBlank(input: unknown): boolean {
  const { source = "", ...rest } = (input ?? {}) as { source?: unknown };
  return typeof source === "string" && source.trim() === "" && Object.keys(rest).length === 0;
}

/** One agent's cells, in a thread of their own that starts with the first. Its questions reach `client`. */
export class ServedCells {
  readonly #owner: CellOwner;
  readonly #client: AppClient;
  readonly #caller: Caller;
  readonly #opening = new Mutex();
  #threadId: ThreadId | undefined;
  #hasDeclarations: boolean;

  constructor(owner: CellOwner, client: AppClient, caller: Caller) {
    this.#owner = owner;
    this.#client = client;
    this.#caller = caller;
    this.#hasDeclarations = caller.hasDeclarations;
  }

  /** `exec` and `wait`, with the declarations of all that a cell can call. */
  async declare(signal: AbortSignal): Promise<ModelTool[]> {
    const { tools, userSettings } = this.#owner.app;
    const { catalog } = await tools.list(realPath(this.#caller.cwd), undefined, signal);
    const outside = announceTools(catalog.outside).tools.forCells;
    const { maxOutputTokens: outputTokens, model, "agents.model": agentModel } = userSettings();
    const unusable = `${model}${agentModel}`.trim() === "" ? [agent.name, askModel.name] : [];
    const inFull = [...tools.everyday, ...tools.forCells].filter(({ name }) => !unusable.includes(name));
    return declareCodeTools({ preface: PREFACE, alsoDirect: [], inFull, outside, outputTokens });
  }

  /** Answers before the agent's client gives up, even while a question is open. `signal` terminates the cell. */
  async call(name: CodeToolName, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    const wake = AbortSignal.timeout(this.#caller.handBackMs ?? HAND_BACK_MS);
    try {
      if (name === "exec" && isBlank(input)) return await this.#declarations(signal);
      const thread = await this.#opening.run(() => this.#open(name));
      const result = await thread.clientCells.call(name, JSON.stringify(input ?? {}), wake, signal);
      if (!result.isError || this.#hasDeclarations) return result;
      return { ...result, content: [...result.content, ...(await this.#declarations(signal)).content] };
    } catch (error) {
      return textResult(messageOf(error), true);
    }
  }

  async #declarations(signal: AbortSignal): Promise<ToolResult> {
    const [exec] = await this.declare(signal);
    this.#hasDeclarations = true;
    return textResult(exec?.description ?? "", false);
  }

  async #open(name: CodeToolName): Promise<WritableThread> {
    if (this.#threadId) {
      try {
        return await this.#owner.writable(this.#threadId);
      } catch (error) {
        // The person may have deleted or archived the thread.
        const isGone = error instanceof CodeModeError && (error.code === "not_found" || error.code === "conflict");
        if (!isGone || name === "wait") throw error;
      }
    }
    if (name === "wait") throw new CodeModeError("not_found", "No cell has been started. Call exec first.");
    const { cwd, title } = this.#caller;
    const threadId = (this.#threadId = (await this.#client.request("thread/start", { cwd })).thread.id);
    await this.#client.request("thread/name/set", { threadId, name: title });
    return this.#owner.writable(threadId);
  }
}
