import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { count, formatNumber } from "../../src/base/text.ts";
import type { CallItem, CellItem } from "../../src/protocol/app/items.ts";
import type { Period } from "../state/call-times.ts";
import { type CallSummary, isUnsuccessful } from "../state/cell-calls.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { CallBar, CallTimeline } from "./call-timeline.tsx";
import { Call, isPrinting } from "./calls.tsx";
import { Disclosure, Icon } from "./controls.tsx";
import { useNow } from "./use-now.ts";
import { VirtualList } from "./virtual-list.tsx";

/** Up to this many calls are simply listed. */
const FEW = 5;
/** How many of more calls than that stay in sight under their tally. */
const NOTABLE = 3;
const ROW_HEIGHT = 22;

interface CallsProps {
  thread: OpenThread;
  cell: CellItem;
  calls: CallSummary;
}

/** The cell's time so far. */
function usePeriod({ startedAtMs, durationMs, status }: CellItem, calls: CallSummary): Period {
  useNow(status === "inProgress" ? 500 : null);
  if (status === "inProgress") return { start: startedAtMs, end: Date.now() };
  // A cell that was lost has no duration.
  const lastCall = calls.all.at(-1)?.startedAtMs ?? startedAtMs;
  return { start: startedAtMs, end: durationMs === null ? lastCall : startedAtMs + durationMs };
}

/** A cell's calls, failures first. Many of them are a tally, which opens to a timeline and to all of them by tool. */
export function NestedCalls({ thread, cell, calls }: CallsProps): VNode | null {
  const { all, unsuccessful, running, byTool } = calls;
  const period = usePeriod(cell, calls);
  if (all.length === 0) return null;
  const watched = running.find(isPrinting);
  const draw = (call: CallItem): VNode => (
    <Call key={call.id} thread={thread} call={call} watched={call === watched}>
      {all.length > 1 && <CallBar call={call} cell={period} />}
    </Call>
  );
  const tools = byTool.slice(0, FEW).map(([tool]) => tool);
  const tally = (
    <>
      <Icon name="tools" tone="muted" />
      <span class="ellipsis grow tally">
        <span>{count(all.length, "call")}</span>{" "}
        {unsuccessful.length > 0 && <span class="error">{formatNumber(unsuccessful.length)} unsuccessful </span>}
        {running.length > 0 && <span class="muted">{formatNumber(running.length)} running </span>}
        <span class="muted when-wide">{tools.join(", ")}</span>
      </span>
    </>
  );
  return (
    <div class="calls" role="group" aria-label="Calls">
      {all.length <= FEW ? (
        [...unsuccessful, ...all.filter((call) => !isUnsuccessful(call))].map(draw)
      ) : (
        <Disclosure
          summary={tally}
          choice={thread.choice(`calls of ${cell.id}`)}
          whileClosed={notableOf(calls, watched).map(draw)}
        >
          <CallTimeline calls={calls} cell={period} />
          <CallsByTool thread={thread} cell={cell} calls={calls} period={period} />
        </Disclosure>
      )}
    </div>
  );
}

/** Commands change things, so they stay in sight among reads that may outnumber them by thousands. */
function notableOf({ all, unsuccessful, running }: CallSummary, watched: CallItem | undefined): CallItem[] {
  const failures = unsuccessful.slice(0, running.length > 0 ? NOTABLE - 1 : NOTABLE);
  // Reads come and go too fast to be read, and would only make the card jump.
  const slow = running.filter(({ startedAtMs, review }) => review || Date.now() - startedAtMs > 1000);
  const pressing = [...new Set([...failures, ...(watched ? [watched] : []), ...slow])].slice(0, NOTABLE);
  const commands = all.filter((call) => call.type === "commandExecution" && !pressing.includes(call));
  const latest = commands.slice(Math.max(0, commands.length + pressing.length - NOTABLE));
  // In the order they were made, so that a command stays in its row as it turns slow and then ends.
  const chosen = new Set([...pressing, ...latest]);
  return all.filter((call) => chosen.has(call));
}

type Line =
  | { key: string; heading: string; size: number; open: boolean }
  | { key: string; call: CallItem; grouped: boolean };

function CallsByTool({ thread, cell, calls, period }: CallsProps & { period: Period }): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const group = (heading: string, some: CallItem[], grouped: boolean): Line[] => {
    const key = `${grouped ? "tool" : "group"} ${heading} of ${cell.id}`;
    const open = thread.choice(key).value ?? (!grouped || calls.byTool.length === 1);
    const members = open ? some.map((call) => ({ key: call.id, call, grouped })) : [];
    return some.length === 0 ? [] : [{ key, heading, size: some.length, open }, ...members];
  };
  const lines = [
    group("Unsuccessful", calls.unsuccessful, false),
    ...calls.byTool.map(([tool, some]) =>
      group(
        tool,
        some.filter((call) => !isUnsuccessful(call)),
        true,
      ),
    ),
  ].flat();
  return (
    <div class="call-list" ref={scroller}>
      <VirtualList items={lines} scroller={scroller} estimate={ROW_HEIGHT}>
        {(line) =>
          "call" in line ? (
            <Call thread={thread} call={line.call} watched={false} grouped={line.grouped}>
              <CallBar call={line.call} cell={period} />
            </Call>
          ) : (
            <button
              type="button"
              class="line heading"
              aria-expanded={line.open}
              onClick={() => (thread.choice(line.key).value = !line.open)}
            >
              <Icon name={line.open ? "chevron-down" : "chevron-right"} tone="twistie" />
              <span class="ellipsis">{line.heading}</span> <span class="aside">{formatNumber(line.size)}</span>
            </button>
          )
        }
      </VirtualList>
    </div>
  );
}
