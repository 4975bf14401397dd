import type { VNode } from "preact";
import { formatDuration, formatNumber } from "../../src/base/text.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import { concurrencyOf, type Period, periodOf } from "../state/call-times.ts";
import { type CallSummary, isHeld, isUnsuccessful } from "../state/cell-calls.ts";

const SLICES = 100;
/** Tools past this many share the last lane. */
const LANES = 5;

/** Where in the cell's time one call ran. */
export function CallBar({ call, cell }: { call: CallItem; cell: Period }): VNode {
  const period = periodOf(call, cell);
  const share = (ms: number): string => `${(100 * ms) / (cell.end - cell.start || 1)}%`;
  return (
    <span class="track" aria-hidden>
      {period && (
        <span
          class={isUnsuccessful(call) ? "error" : isHeld(call) ? "warning" : undefined}
          style={{ "--start": share(period.start - cell.start), width: share(period.end - period.start) }}
        />
      )}
    </span>
  );
}

/** One lane for each tool, across the cell's duration. A lane's height shows how many of its calls ran at once. */
export function CallTimeline({ calls, cell }: { calls: CallSummary; cell: Period }): VNode {
  const lanes = calls.byTool.slice(0, calls.byTool.length > LANES ? LANES - 1 : LANES);
  const others = calls.byTool.slice(lanes.length).flatMap(([, some]) => some);
  if (others.length > 0) lanes.push(["other tools", others]);
  const { busyMs, peak } = concurrencyOf(calls.all, cell, 1);
  return (
    <div class="call-timeline" role="group" aria-label="Timeline">
      {lanes.map(([tool, some]) => (
        <Lane key={tool} tool={tool} calls={some} cell={cell} />
      ))}
      {/* A queued call looks like a running one until it ends, so these figures wait for every call to end. */}
      {calls.running.length === 0 && (
        <p>
          {formatDuration(busyMs)} of {formatDuration(cell.end - cell.start)} in tools,{" "}
          {peak > 1 ? `up to ${formatNumber(peak)} at once` : "one at a time"}
        </p>
      )}
    </div>
  );
}

function Lane({ tool, calls, cell }: { tool: string; calls: CallItem[]; cell: Period }): VNode {
  const { busyMs, peak, slices } = concurrencyOf(calls, cell, SLICES);
  const steps = slices.map((level) => `V${level === 0 ? 1 : 0.75 * (1 - level / peak)}h1`).join("");
  return (
    <>
      <span class="ellipsis mono" title={tool}>
        {tool}
      </span>
      <svg viewBox={`0 0 ${SLICES} 1`} preserveAspectRatio="none" aria-hidden>
        <path d={`M0 1${steps}V1z`} />
      </svg>
      <span class="aside">{peak > 0 && formatDuration(busyMs)}</span>
    </>
  );
}
