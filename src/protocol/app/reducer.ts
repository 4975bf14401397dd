import type { ItemId, RequestId, TurnId } from "../ids.ts";
import type { Approval } from "./approvals.ts";
import type { ChangeState } from "./changes.ts";
import type { ThreadEvent } from "./events.ts";
import { type CellItem, isCall, type Item } from "./items.ts";
import { keepCellOutput, keepCommandOutput } from "./kept-output.ts";
import type { Plan } from "./plan.ts";
import type { ThreadOptions } from "./thread-options.ts";
import type { BackgroundProcess, Entry, Page, SessionStatus, Snapshot, StoreKey, Turn } from "./thread.ts";
import { NO_USAGE, type ThreadUsage } from "./usage.ts";

/**
 * A thread as everyone sees it. The maps keep the order of arrival and change in place, so that an event
 * costs the same in a long thread. Their values are replaced, never changed: compare them by identity.
 */
export interface ThreadState {
  seq: number;
  session: SessionStatus;
  changes: ChangeState;
  plan: Plan | null;
  options: ThreadOptions;
  usage: ThreadUsage;
  draft: string | null;
  silentSinceMs: number | null;
  earlier: string | null;
  readonly turns: Map<TurnId, Turn>;
  readonly entries: Map<ItemId, Entry>;
  readonly approvals: Map<RequestId, Approval>;
  readonly askedElsewhere: Map<RequestId, Approval>;
  readonly storeKeys: Map<string, StoreKey>;
  readonly processes: Map<number, BackgroundProcess>;
}

export const EMPTY_SNAPSHOT: Snapshot = {
  seq: 0,
  turns: [],
  entries: [],
  approvals: [],
  askedElsewhere: [],
  session: { host: { name: "bundled", state: "idle", detail: null }, generation: 1, store: { type: "live" } },
  storeKeys: [],
  processes: [],
  changes: { revision: 0, pendingFiles: 0, interrupted: [] },
  plan: null,
  options: {},
  usage: { total: NO_USAGE, context: null },
  draft: null,
  silentSinceMs: null,
  earlier: null,
};

export function fromSnapshot(snapshot: Snapshot): ThreadState {
  return {
    ...snapshot,
    turns: new Map(snapshot.turns.map((turn) => [turn.id, turn])),
    entries: new Map(snapshot.entries.map((entry) => [entry.item.id, entry])),
    approvals: new Map(snapshot.approvals.map((approval) => [approval.requestId, approval])),
    askedElsewhere: new Map(snapshot.askedElsewhere.map((approval) => [approval.requestId, approval])),
    storeKeys: new Map(snapshot.storeKeys.map((key) => [key.key, key])),
    processes: new Map(snapshot.processes.map((process) => [process.sessionId, process])),
  };
}

export function toSnapshot(state: ThreadState): Snapshot {
  return {
    ...state,
    turns: [...state.turns.values()],
    entries: [...state.entries.values()],
    approvals: [...state.approvals.values()],
    askedElsewhere: [...state.askedElsewhere.values()],
    storeKeys: [...state.storeKeys.values()],
    processes: [...state.processes.values()],
  };
}

/** Inserts an earlier page. Where the state already has an item or turn, its copy is newer and is kept. */
export function prepend(state: ThreadState, page: Page): void {
  const [turns, entries] = [[...state.turns], [...state.entries]];
  state.turns.clear();
  state.entries.clear();
  for (const turn of page.turns) state.turns.set(turn.id, turn);
  const placed = new Set(page.entries.map(({ item }) => item.id));
  for (const [id, entry] of entries) if (entry.ahead && !placed.has(id)) state.entries.set(id, entry);
  for (const entry of page.entries) state.entries.set(entry.item.id, entry);
  for (const [id, turn] of turns) state.turns.set(id, turn);
  for (const [id, entry] of entries) {
    // A message that started again has left its place in the earlier page.
    if (entry.item.type === "userMessage" && !entry.ahead) state.entries.delete(id);
    const { ahead: _, ...inPlace } = entry;
    state.entries.set(id, entry.ahead && placed.has(id) ? inPlace : entry);
  }
  state.earlier = page.earlier;
}

export function activeTurn(state: ThreadState): Turn | undefined {
  return state.turns.values().find((turn) => turn.status === "inProgress");
}

export function runningCells(state: ThreadState): CellItem[] {
  return state.entries
    .values()
    .flatMap(({ item, done }) => (item.type === "cell" && !done ? [item] : []))
    .toArray();
}

/** Such an item begins with `item/started`, so any other event for an unknown one is about an earlier page. */
export function hasStartEvent(item: Item): boolean {
  return item.type === "cell" || isCall(item);
}

/** Applies the next event. */
export function reduce(state: ThreadState, { method, params }: ThreadEvent): void {
  state.seq++;
  switch (method) {
    case "turn/started":
    case "turn/completed":
      state.turns.set(params.turn.id, params.turn);
      state.draft = null;
      break;
    case "thread/usage/updated": {
      const turn = params.turnId && state.turns.get(params.turnId);
      if (turn) state.turns.set(turn.id, { ...turn, usage: params.turn });
      state.usage = params.thread;
      break;
    }
    case "thread/options/changed":
      state.options = params.options;
      break;
    case "model/silent":
      state.silentSinceMs = params.sinceMs;
      break;
    case "cell/draft":
      state.draft = params.delta === null ? null : (state.draft ?? "") + params.delta;
      break;
    case "item/started":
    case "item/updated":
    case "item/completed": {
      const { turnId, item } = params;
      if (method === "item/started" && item.type === "userMessage") state.entries.delete(item.id);
      const known = state.entries.get(item.id);
      if (!known && state.earlier !== null && method !== "item/started" && hasStartEvent(item)) break;
      const entry = { turnId, item, done: method === "item/completed" };
      state.entries.set(item.id, known?.ahead ? { ...entry, ahead: true } : entry);
      if (method === "item/started" && item.type === "cell" && turnId) state.draft = null;
      break;
    }
    case "item/agentMessage/delta":
      applyDelta(state, params.itemId, "agentMessage", (item) => ({ ...item, text: item.text + params.delta }));
      break;
    case "item/reasoning/summaryTextDelta":
      applyDelta(state, params.itemId, "reasoning", (item) => ({
        ...item,
        summary: [(item.summary[0] ?? "") + params.delta],
      }));
      break;
    case "item/commandExecution/outputDelta":
      applyDelta(state, params.itemId, "commandExecution", (item) => ({
        ...item,
        aggregatedOutput: keepCommandOutput(item.aggregatedOutput + params.delta),
      }));
      break;
    case "item/cell/outputDelta":
      applyDelta(state, params.itemId, "cell", (item) => ({
        ...item,
        output: keepCellOutput(item.output.concat(params.output)),
      }));
      break;
    case "approval/requested":
      state.approvals.set(params.approval.requestId, params.approval);
      break;
    case "approval/askedElsewhere":
      state.askedElsewhere.set(params.approval.requestId, params.approval);
      break;
    case "serverRequest/resolved":
      state.approvals.delete(params.requestId);
      state.askedElsewhere.delete(params.requestId);
      break;
    case "process/started":
      state.processes.set(params.process.sessionId, params.process);
      break;
    case "process/ended":
      state.processes.delete(params.sessionId);
      break;
    case "session/changed":
      state.session = params.session;
      break;
    case "changes/updated":
      state.changes = params.changes;
      break;
    case "turn/plan/updated":
      state.plan = { turnId: params.turnId, explanation: params.explanation, plan: params.plan };
      break;
    case "store/changed":
      for (const key of params.removed) state.storeKeys.delete(key);
      for (const written of params.written) state.storeKeys.set(written.key, written);
      break;
  }
}

function applyDelta<Type extends Item["type"]>(
  state: ThreadState,
  id: ItemId,
  type: Type,
  extend: (item: Extract<Item, { type: Type }>) => Item,
): void {
  const entry = state.entries.get(id);
  if (entry?.item.type !== type || entry.done) return;
  state.entries.set(id, { ...entry, item: extend(entry.item as Extract<Item, { type: Type }>) });
}
