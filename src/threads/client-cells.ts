import type { Outputs } from "../agent/outputs.ts";
import { CodeModeError } from "../base/errors.ts";
import { callCodeTool, type CodeToolName, type ToolResult } from "../cells/code-tools.ts";
import type { Cell } from "../cells/session/cell.ts";
import type { CellSession } from "../cells/session/session.ts";
import type { Controls } from "./controls.ts";

const CANCELLED = "The agent that ran the cell cancelled it.";
const ASKING = "The cell is waiting for the user to answer a question. Call wait.";

/** Runs `exec` and `wait` for another product's agent, outside any turn. */
export class ClientCells {
  readonly #session: CellSession;
  readonly #outputs: Outputs;
  readonly #controls: Controls;
  /** A model waits for one cell at a time, but a client can send its calls together. */
  readonly #awaited = new Set<Cell>();

  constructor(session: CellSession, outputs: Outputs, controls: Controls) {
    this.#session = session;
    this.#outputs = outputs;
    this.#controls = controls;
  }

  /** `wake` ends the wait, and leaves the cell running. `signal` terminates it, with the processes that it started. */
  async call(name: CodeToolName, inputJson: string, wake: AbortSignal, signal: AbortSignal): Promise<ToolResult> {
    let cell: Cell | undefined;
    const terminate = (): void =>
      void (cell && this.#controls.terminateCell(cell.item.cellId, CANCELLED).catch(() => {}));
    const willAwait = (found: Cell): void => {
      if (this.#awaited.has(found))
        throw new CodeModeError("conflict", `Another call is already waiting for cell ${found.item.cellId}.`);
      this.#awaited.add((cell = found));
      if (signal.aborted) terminate();
    };
    signal.addEventListener("abort", terminate);
    try {
      const fit = this.#outputs.fit.bind(this.#outputs);
      const caller = { author: "client", turnId: null, willAwait } as const;
      const context = { ...caller, session: this.#session, fit, wake, ceilingMs: 3_600_000 };
      const result = await callCodeTool(name, inputJson, context, signal);
      if (result.isStillRunning && cell?.calls.monitor.isAsking) result.content.push({ type: "text", text: ASKING });
      return result;
    } finally {
      signal.removeEventListener("abort", terminate);
      if (cell) this.#awaited.delete(cell);
    }
  }
}
