import { abortable } from "../cells/abortable.ts";
import type { Catalog } from "../cells/catalog.ts";
import { callCodeTool, declareCodeTools, type ToolResult } from "../cells/code-tools.ts";
import type { HostLink } from "../cells/link.ts";
import type { CellSession } from "../cells/session.ts";
import type { Gate } from "../gate/gate.ts";
import type { ModelTool, ToolCall } from "../models/model.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { TurnId } from "../protocol/ids.ts";
import type { Settings } from "../protocol/settings.ts";
import { truncate } from "../protocol/truncate.ts";
import type { Recorder } from "./recorder.ts";

export interface ToolboxPorts {
  catalog: Catalog;
  link: HostLink;
  session: CellSession;
  gate: Gate;
  recorder: Recorder;
  settings(): Settings;
}

/** The tools of one model step. */
export interface Offer {
  tools: readonly ModelTool[];
  hasCells: boolean;
}

export function textResult(text: string, isError: boolean): ToolResult {
  return { content: [{ type: "text", text }], isError };
}

/** Decides which tools a thread's model has, given the settings and the host, and carries out its calls. */
export class Toolbox {
  readonly #ports: ToolboxPorts;
  #offers: Record<Settings["toolMode"], Offer> | undefined;
  /** The turn in which the host was last found missing, for as long as it stays so. */
  #missingIn: TurnId | undefined;

  constructor(ports: ToolboxPorts) {
    this.#ports = ports;
  }

  /** Throws `host_unavailable` where the settings choose to fail closed. */
  async offer(turnId: TurnId, signal: AbortSignal): Promise<Offer> {
    const mode = await this.#mode(turnId, signal);
    return (this.#offers ??= declareOffers(this.#ports.catalog))[mode];
  }

  async call({ name, inputJson }: ToolCall, offer: Offer, turnId: TurnId, signal: AbortSignal): Promise<ToolResult> {
    const { catalog, session, gate } = this.#ports;
    const settings = this.#ports.settings();
    const names = offer.tools.map((tool) => tool.name);
    if (offer.hasCells && (name === "exec" || name === "wait")) {
      return callCodeTool(name, inputJson, { session, turnId, settings }, signal);
    }
    const tool = names.includes(name) ? catalog.find(name) : undefined;
    if (!tool) return textResult(`There is no tool named ${name}. You have: ${names.join(", ")}.`, true);

    const result = await gate.call({ turnId, cellId: null, tool, inputJson }, signal);
    const text = "error" in result ? result.error.message : tool.format(result.output);
    return textResult(truncate(text, settings.maxOutputTokens), "error" in result);
  }

  async #mode(turnId: TurnId, signal: AbortSignal): Promise<Settings["toolMode"]> {
    const { link, session, recorder } = this.#ports;
    const { toolMode, "host.whenUnavailable": whenUnavailable } = this.#ports.settings();
    await session.settled();
    // An attempt at a remote host can be slow, so a turn makes one and leaves the rest to the link's retries.
    if (toolMode === "direct" || (this.#missingIn === turnId && link.status.state !== "ready")) return "direct";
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
      if (!this.#missingIn) {
        recorder.notice(
          "warning",
          `Cells are unavailable, so the model is using direct tools. ${messageOf(error)}`,
          turnId,
        );
        recorder.note("The host is unavailable, so exec and wait are gone for now. Call the other tools directly.");
      }
      this.#missingIn = turnId;
      return "direct";
    }
    if (this.#missingIn) {
      recorder.notice("info", "The host is back, and the model can run cells again.", turnId);
      recorder.note("The host is back, and exec and wait with it.");
    }
    this.#missingIn = undefined;
    return toolMode;
  }
}

function declareOffers(catalog: Catalog): Record<Settings["toolMode"], Offer> {
  const [code, direct] = [declareCodeTools(catalog), catalog.asModelTools()];
  return {
    codeMode: { tools: [...code, ...direct], hasCells: true },
    codeModeOnly: { tools: code, hasCells: true },
    direct: { tools: direct, hasCells: false },
  };
}
