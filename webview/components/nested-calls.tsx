import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { count, formatNumber } from "../../src/base/text.ts";
import type { CallItem, CellItem } from "../../src/protocol/app/items.ts";
import type { Period } from "../state/call-times.ts";
import { type CallSummary, isHeld, isUnsuccessful } from "../state/cell-calls.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { CallBar, CallTimeline } from "./call-timeline.tsx";
import { Call, isPrinting } from "./calls.tsx";
import { useNow } from "./clock.tsx";
import { Disclosure, Icon, Twistie } from "./controls.tsx";
import { VirtualList } from "./virtual-list.tsx";

/** Up to this many calls are simply listed. */
const MAX_LISTED = 5;
/** With more calls than that, this many stay visible under the summary line. */
const MAX_NOTABLE = 3;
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

/** A cell's calls, failures first. Many calls collapse into a summary, which expands to a timeline and a list. */
export function NestedCalls({ thread, cell, calls }: CallsProps): VNode | null {
  const { all, unsuccessful, running, byTool } = calls;
  const period = usePeriod(cell, calls);
  if (all.length === 0) return null;
  const printing = running.find(isPrinting);
  const draw = (call: CallItem): VNode => (
    <Call key={call.id} thread={thread} call={call} showsOutput={call === printing}>
      {all.length > 1 && <CallBar call={call} cell={period} />}
    </Call>
  );
  const tools = byTool.slice(0, MAX_LISTED).map(([tool]) => tool);
  const asked = new Set(thread.questions.value.flatMap((question) => question.calls.map(({ itemId }) => itemId)));
  const waiting = running.filter((call) => isHeld(call) || asked.has(call.id)).length;
  const tally = (
    <>
      <Icon name="tools" tone="muted" />
      <span class="ellipsis grow tally">
        <span>{count(all.length, "call")}</span>{" "}
        {unsuccessful.length > 0 && <span class="error">{formatNumber(unsuccessful.length)} unsuccessful </span>}
        {running.length > waiting && <span class="muted">{formatNumber(running.length - waiting)} running </span>}
        {waiting > 0 && <span class="muted">{formatNumber(waiting)} waiting </span>}
        <span class="muted when-wide">{tools.join(", ")}</span>
      </span>
    </>
  );
  return (
    <div class="calls" role="group" aria-label="Calls">
      {all.length <= MAX_LISTED ? (
        [...unsuccessful, ...all.filter((call) => !isUnsuccessful(call))].map(draw)
      ) : (
        <Disclosure
          summary={tally}
          expanded={thread.expanded(`calls of ${cell.id}`)}
          whileClosed={notableOf(calls, printing).map(draw)}
        >
          <CallTimeline calls={calls} cell={period} />
          <CallsByTool thread={thread} cell={cell} calls={calls} period={period} />
        </Disclosure>
      )}
    </div>
  );
}

/** What a collapsed list shows: failures, slow calls, then the latest commands, since commands change things. */
function notableOf({ all, unsuccessful, running }: CallSummary, printing: CallItem | undefined): CallItem[] {
  const failures = unsuccessful.slice(0, running.length > 0 ? MAX_NOTABLE - 1 : MAX_NOTABLE);
  // Reads come and go too fast to be read, and would only make the card jump.
  const slow = running.filter(({ startedAtMs, review }) => review || Date.now() - startedAtMs > 1000);
  const urgent = [...new Set([...failures, ...(printing ? [printing] : []), ...slow])].slice(0, MAX_NOTABLE);
  const commands = all.filter((call) => call.type === "commandExecution" && !urgent.includes(call));
  const latest = commands.slice(Math.max(0, commands.length + urgent.length - MAX_NOTABLE));
  // In the order they were made, so that a command stays in its row as it turns slow and then ends.
  const chosen = new Set([...urgent, ...latest]);
  return all.filter((call) => chosen.has(call));
}

type Line =
  | { key: string; heading: string; size: number; open: boolean }
  | { key: string; call: CallItem; grouped: boolean };

function CallsByTool({ thread, cell, calls, period }: CallsProps & { period: Period }): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const group = (heading: string, some: CallItem[], grouped: boolean): Line[] => {
    const key = `${grouped ? "tool" : "group"} ${heading} of ${cell.id}`;
    const open = thread.expanded(key).value ?? (!grouped || calls.byTool.length === 1);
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
            <Call thread={thread} call={line.call} showsOutput={false} grouped={line.grouped}>
              <CallBar call={line.call} cell={period} />
            </Call>
          ) : (
            <button
              type="button"
              class="line heading"
              aria-expanded={line.open}
              onClick={() => (thread.expanded(line.key).value = !line.open)}
            >
              <Twistie open={line.open} />
              <span class="ellipsis">{line.heading}</span> <span class="aside">{formatNumber(line.size)}</span>
            </button>
          )
        }
      </VirtualList>
    </div>
  );
}
