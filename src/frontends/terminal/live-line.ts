import { clip, count, formatElapsed, formatNumber } from "../../base/text.ts";
import { type AgentCall, describeState, groupByState, isAgentCall } from "../../protocol/app/agent-calls.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { type CallItem, type CellItem, isCall } from "../../protocol/app/items.ts";
import type { AppNotification } from "../../protocol/app/methods.ts";
import { describeCost } from "../../protocol/app/usage.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { bottomLine, canRedraw } from "./bottom-line.ts";
import { printMessage, stripControls } from "./console.ts";

const REDRAW_MS = 1000;
/** Where the line cannot be drawn again, as in a log, a new one is printed this often. */
const HEARTBEAT_MS = 15_000;

/** What has gone on since the thread was last idle. */
class Activity {
  readonly #startedAtMs = Date.now();
  readonly #running = new Map<ItemId, CellItem | CallItem>();
  readonly #questions = new Set<string>();
  readonly #agents = new Map<ItemId, AgentCall>();
  #isInTurn = false;
  #calls = 0;
  #cost: string | undefined;

  get isOver(): boolean {
    return !this.#isInTurn && !this.#running.values().some(({ type }) => type === "cell");
  }

  get isAsking(): boolean {
    return this.#questions.size > 0;
  }

  apply({ method, params }: AppNotification): void {
    if (method === "turn/started" || method === "turn/completed") this.#isInTurn = method === "turn/started";
    if (method === "thread/usage/updated") this.#cost = describeCost(params.turn);
    if (method === "approval/requested") this.#questions.add(params.approval.requestId);
    if (method === "serverRequest/resolved") this.#questions.delete(params.requestId);
    if ("item" in params && isAgentCall(params.item)) this.#agents.set(params.item.id, params.item);
    if (method === "item/completed") this.#running.delete(params.item.id);
    if (method !== "item/started" && method !== "item/updated") return;
    const { item } = params;
    if (item.type !== "cell" && !isCall(item)) return;
    if (method === "item/started" && isCall(item)) this.#calls++;
    this.#running.set(item.id, item);
  }

  /** Such as "12 agents: 1 failed, 11 done". */
  describeAgents(): string | undefined {
    const tally = groupByState(this.#agents.values()).map(
      ([state, { length }]) => `${formatNumber(length)} ${describeState(state)}`,
    );
    return tally.length > 0 ? `${count(this.#agents.size, "agent")}: ${tally.join(", ")}` : undefined;
  }

  describe(): string {
    const running = [...this.#running.values()];
    const parts = [
      formatElapsed(Date.now() - this.#startedAtMs),
      count(this.#calls, "call"),
      this.describeAgents(),
      this.#cost,
      describeWork(running),
    ];
    return parts.filter(Boolean).join(" · ");
  }
}

function describeWork(running: readonly (CellItem | CallItem)[]): string {
  const cell = running.findLast((item) => item.type === "cell");
  // A command that outlives its cell is a server, which nobody waits for.
  const command = running.findLast(
    (item) => item.type === "commandExecution" && item.cellId === (cell?.cellId ?? null),
  );
  if (command?.type === "commandExecution")
    return `running ${clip(stripControls(command.command).replaceAll(/\s+/g, " "), 30)}`;
  return cell ? `running cell ${cell.cellId}` : "waiting for the model";
}

/** Shows the time and the count of calls while a turn or a cell runs, so that working and hung look different. */
export function showLiveLine(client: AppClient): void {
  let activity: Activity | undefined;
  let timer: NodeJS.Timeout | undefined;
  // The status is hidden while a question is open, since its prompt uses the same line.
  const status = (): string => (activity && !activity.isAsking ? activity.describe() : "");

  function tick(): void {
    if (canRedraw()) bottomLine.showStatus(status());
    else if (status()) printMessage(`Working: ${status()}`);
  }

  client.listen((notifications) => {
    for (const notification of notifications) {
      const { method, params } = notification;
      const begins = method === "turn/started" || (method === "item/started" && params.item.type === "cell");
      if (begins && !activity) {
        activity = new Activity();
        timer = setInterval(tick, canRedraw() ? REDRAW_MS : HEARTBEAT_MS).unref();
      }
      activity?.apply(notification);
      if (!activity?.isOver) continue;
      const agents = activity.describeAgents();
      if (agents) printMessage(`${agents}.`);
      activity = undefined;
      clearInterval(timer);
    }
    if (canRedraw()) tick();
  });
}
