import type { Mask } from "../base/mask.ts";
import type { ResolvedCall } from "../cells/catalog/outside/call-tool.ts";
import type { ToolResult } from "../cells/code-tools.ts";
import { fitContent } from "../cells/results.ts";
import { CallMonitor } from "../cells/waiting/call-monitor.ts";
import { startWaitTimeout } from "../cells/waiting/wait-timeout.ts";
import type { Gate } from "../gate/gate.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { UserContent } from "../protocol/content.ts";
import type { TurnId } from "../protocol/ids.ts";
import { shownResult } from "../tools/shell/result.ts";
import type { Outputs } from "./outputs.ts";

const WENT_QUIET = "It has gone quiet and may be a server. If it is not, write_stdin with no chars waits for its end.";

interface DirectCall extends ResolvedCall {
  turnId: TurnId | null;
  /** Aborts when the person wants the model to stop waiting. */
  wake: AbortSignal;
  isInspection?: boolean;
}

/** Carries out the calls that a model makes itself, outside any cell. */
export class DirectCalls {
  readonly #thread: ThreadScope;
  readonly #gate: Gate;
  readonly #mask: Mask;
  readonly #outputs: Outputs;

  constructor(thread: ThreadScope, gate: Gate, mask: Mask, outputs: Outputs) {
    this.#thread = thread;
    this.#gate = gate;
    this.#mask = mask;
    this.#outputs = outputs;
  }

  /** A command is awaited as one in a cell is, and runs on if the wait ends first. */
  async run({ tool, inputJson, turnId, wake, isInspection }: DirectCall, signal: AbortSignal): Promise<ToolResult> {
    const [monitor, wait] = [new CallMonitor(), new AbortController()];
    const limits = { limitMs: this.#thread.settings().maxWaitMinutes * 60_000, endsWhenQuiet: true, wake };
    using _timeout = startWaitTimeout(monitor, limits, () => wait.abort(monitor.hasQuiet ? WENT_QUIET : undefined));
    const origin = { turnId, cellId: null };
    const result = await monitor.watch((observer) =>
      this.#gate.call({ tool, inputJson, origin, observer, isInspection, waitEnded: wait.signal }, signal),
    );

    const formatted = "error" in result ? result.error.message : tool.format(shownResult(result.output, this.#mask));
    const pieces: UserContent[] = typeof formatted === "string" ? [{ type: "text", text: formatted }] : formatted;
    // Masked first, since a cut could leave half a secret that nothing recognises.
    const { text, images } = await fitContent(pieces, (whole) =>
      this.#outputs.fit(this.#mask.apply(whole), result.record),
    );
    const { item } = result.record;
    const isStillRunning = item.status === "inProgress";
    const told = isStillRunning && wait.signal.reason === WENT_QUIET ? `${text}\n[${WENT_QUIET}]` : text;
    const content: UserContent[] =
      told === "" && images.length > 0 ? images : [{ type: "text", text: told }, ...images];
    const isError = "error" in result || tool.errorIn?.(result.output) !== undefined;
    return {
      content,
      isError,
      isStillRunning,
      exitedBadly: item.type === "commandExecution" && Boolean(item.exitCode),
    };
  }
}
