import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import type { Offer, ThreadCatalog } from "../cells/catalog/thread-catalog.ts";
import { callCodeTool, type ToolResult } from "../cells/code-tools.ts";
import type { HostLink } from "../cells/hosts/link.ts";
import type { CellSession } from "../cells/session/session.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { Message, ModelTool, ToolCall } from "../models/model.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { TurnId } from "../protocol/ids.ts";
import type { DirectCalls } from "./direct-calls.ts";
import type { Instructions } from "./instructions/instructions.ts";
import { HELD_BACK } from "./instructions/wording.ts";
import { toolMeantBy } from "./meant-tool.ts";
import type { Outputs } from "./outputs.ts";

const INSPECTION_TOOLS = new Set(["exec_command", "read_file", "list_files", "search"]);

interface ToolboxParts {
  link: HostLink;
  catalog: ThreadCatalog;
  session: CellSession;
  directCalls: DirectCalls;
  outputs: Outputs;
  instructions: Instructions;
}

interface CallContext {
  offer: Offer;
  turnId: TurnId;
  /** Aborts when the person wants the model to stop waiting. */
  wake: AbortSignal;
}

export function textResult(text: string, isError: boolean): ToolResult {
  return { content: [{ type: "text", text }], isError };
}

/** Decides which tools a thread's model has, given the settings and the host, and carries out its calls. */
export class Toolbox {
  readonly #thread: ThreadScope;
  readonly #parts: ToolboxParts;
  /** Set while the host is unavailable: the last turn that tried to reach it. */
  #hostFailedInTurn: TurnId | undefined;

  constructor(thread: ThreadScope, parts: ToolboxParts) {
    this.#thread = thread;
    this.#parts = parts;
  }

  /** Throws `host_unavailable` where the settings choose to fail closed. */
  async offer(turnId: TurnId, signal: AbortSignal): Promise<Offer> {
    const { catalog } = this.#parts;
    const { maxOutputTokens, toolMode } = this.#thread.settings();
    const prepared = catalog.prepare(signal, undefined, toolMode !== "direct");
    const [mode] = await Promise.all([this.#mode(turnId, signal), prepared]);
    return {
      hasCells: mode !== "direct",
      // A getter, because a compaction within the step resets what the model was told of its tools.
      get tools() {
        return catalog.offer(mode, maxOutputTokens).tools;
      },
    };
  }

  async call(call: ToolCall, { offer, turnId, wake }: CallContext, signal: AbortSignal): Promise<ToolResult> {
    const { session, outputs, instructions } = this.#parts;
    // The reply's later calls may count on the edit that was held back.
    if (instructions.hasHeldBack) return textResult(HELD_BACK, true);
    if (offer.hasCells && (call.name === "exec" || call.name === "wait")) {
      const ceilingMs = this.#thread.settings().maxWaitMinutes * 60_000;
      const context = { session, turnId, wake, ceilingMs, fit: outputs.fit.bind(outputs) };
      return callCodeTool(call.name, call.inputJson, context, signal);
    }
    return this.#callDirectly(call, offer.tools, { turnId, wake }, signal);
  }

  /** What Guardian may look at the workspace with. */
  inspectionTools(): ModelTool[] {
    const { tools } = this.#parts.catalog.offer("direct", this.#thread.settings().maxOutputTokens);
    return tools.filter(({ name }) => INSPECTION_TOOLS.has(name));
  }

  async inspect(call: ToolCall, turnId: TurnId | null, signal: AbortSignal): Promise<Message> {
    const caller = { turnId, isInspection: true, wake: signal };
    const { content, isError } = await this.#callDirectly(call, this.inspectionTools(), caller, signal);
    return { role: "tool", callId: call.id, name: call.name, content, isError };
  }

  async #callDirectly(
    call: ToolCall,
    offered: readonly ModelTool[],
    caller: { turnId: TurnId | null; wake: AbortSignal; isInspection?: boolean },
    signal: AbortSignal,
  ): Promise<ToolResult> {
    const { catalog, directCalls } = this.#parts;
    const { name, inputJson } = call;
    const names = offered.map((tool) => tool.name);
    if (!names.includes(name))
      return textResult(
        catalog.whyAbsent(name) ?? `There is no tool named ${name}. You have: ${names.join(", ")}.`,
        true,
      );
    const result = await directCalls.run({ ...caller, ...catalog.resolve(name, inputJson) }, signal);
    const meant = result.isError && toolMeantBy(call, offered);
    if (!meant) return result;
    return { ...result, content: [...result.content, { type: "text", text: `Those are the arguments of ${meant}.` }] };
  }

  async #mode(turnId: TurnId, signal: AbortSignal): Promise<Settings["toolMode"]> {
    const { link, session } = this.#parts;
    const { recorder, settings } = this.#thread;
    const { toolMode, "host.whenUnavailable": whenUnavailable } = settings();
    await session.settled();
    // Connecting to a remote host can be slow, so a turn tries once, and then leaves it to the link's own retries.
    if (toolMode === "direct" || (this.#hostFailedInTurn === turnId && link.status.state !== "ready")) return "direct";
    try {
      await abortable(link.connect(), signal);
    } catch (error) {
      signal.throwIfAborted();
      if (toolMode === "codeModeOnly" || whenUnavailable === "fail") {
        const setting = toolMode === "codeModeOnly" ? "toolMode is codeModeOnly" : "host.whenUnavailable is fail";
        throw new CodeModeError(
          "host_unavailable",
          `${messageOf(error)} The turn was stopped, because codeMode.${setting}.`,
        );
      }
      if (!this.#hostFailedInTurn) {
        recorder.notice(
          "warning",
          `Cells are unavailable, so the model is using direct tools. ${messageOf(error)}`,
          turnId,
          { aboutHost: true },
        );
        recorder.note("The host is unavailable, so exec and wait are gone for now. Call the other tools directly.");
      }
      this.#hostFailedInTurn = turnId;
      return "direct";
    }
    if (this.#hostFailedInTurn) {
      recorder.notice("info", "The host is back, and the model can run cells again.", turnId, { aboutHost: true });
      recorder.note("The host is back, and exec and wait with it.");
    }
    this.#hostFailedInTurn = undefined;
    return toolMode;
  }
}
