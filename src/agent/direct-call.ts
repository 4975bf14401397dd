import type { ToolResult } from "../cells/code-tools.ts";
import { fitContent } from "../cells/results.ts";
import { QUIET_MS, QuietWatch } from "../cells/waiting/quiet.ts";
import { Patience, type WaitLimits } from "../cells/waiting/wait-timeout.ts";
import type { Gate, GatedCall } from "../gate/gate.ts";
import type { UserContent } from "../protocol/content.ts";
import type { Outputs } from "./outputs.ts";

const WENT_QUIET = "It has gone quiet and may be a server. If it is not, write_stdin with no chars waits for its end.";

export interface DirectCallPorts extends WaitLimits {
  gate: Gate;
  outputs: Outputs;
}

/** Carries out a call that the model made itself. A command is awaited as a cell is, and runs on if the wait ends first. */
export async function callDirectly(call: GatedCall, ports: DirectCallPorts, signal: AbortSignal): Promise<ToolResult> {
  const { gate, outputs, ceilingMs, wake } = ports;
  const enough = new AbortController();
  const patience = new Patience(ceilingMs, wake, () => enough.abort());
  const watch = new QuietWatch({ quietMs: () => QUIET_MS, changed: (quiet) => quiet && enough.abort(WENT_QUIET) });
  const asking = (open: boolean): void => [patience, watch].forEach((clock) => clock.asking(open));
  const result = await gate.call(
    { ...call, asking, printed: (item) => watch.printed(item), enough: enough.signal },
    signal,
  );
  patience.end();
  watch.stop();

  const formatted = "error" in result ? result.error.message : call.tool.format(result.output);
  const pieces: UserContent[] = typeof formatted === "string" ? [{ type: "text", text: formatted }] : formatted;
  // Masked first, since a cut could leave half a secret that nothing recognises.
  const { text, images } = await fitContent(pieces, (whole) => outputs.fit(gate.mask(whole), result.record));
  const { item } = result.record;
  const runsOn = item.status === "inProgress";
  const told = runsOn && enough.signal.reason === WENT_QUIET ? `${text}\n[${WENT_QUIET}]` : text;
  const content: UserContent[] = told === "" && images.length > 0 ? images : [{ type: "text", text: told }, ...images];
  const isError = "error" in result || call.tool.errorIn?.(result.output) !== undefined;
  return { content, isError, runsOn, exitedBadly: item.type === "commandExecution" && Boolean(item.exitCode) };
}
