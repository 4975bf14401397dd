import { CodeModeError } from "../../base/errors.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { HostProvider } from "../host.ts";

const PROBE_MS = 10_000;

export interface ProbeResult {
  name: string;
  reportsStore: boolean;
  /** How long a trivial cell took, there and back. */
  cellMs: number;
}

/** Runs one cell on a connection of its own, which leaves every thread's session alone. */
export async function probeHost(provider: HostProvider, signal: AbortSignal): Promise<ProbeResult> {
  const connection = await provider.connect(signal);
  const giveUp = setTimeout(() => void connection.close(), PROBE_MS);
  try {
    const session = await connection.openSession({ called() {}, notified() {}, committed() {}, lost() {} });
    const cellId = "1" as CellId;
    const began = performance.now();
    let outcome = await session.execute({ cellId, source: "6 * 7;", tools: [] });
    while (outcome.state === "yielded") outcome = await session.wait(cellId);
    if (outcome.state === "terminated" || outcome.error !== null) {
      const why = outcome.state === "terminated" ? "It was terminated." : outcome.error?.slice(0, 1000);
      throw new CodeModeError("host_unavailable", `The host answers, but could not run a cell. ${why}`);
    }
    return { name: provider.name, reportsStore: connection.reportsStore, cellMs: performance.now() - began };
  } finally {
    clearTimeout(giveUp);
    await connection.close();
  }
}
