import type { Approval } from "./approvals.ts";
import type { ChangeState } from "./changes.ts";
import { keepCellOutput, keepCommandOutput } from "./clip.ts";
import type { ThreadEvent } from "./events.ts";
import type { ItemId, RequestId, TurnId } from "./ids.ts";
import type { Item } from "./items.ts";
import type { Plan } from "./plan.ts";
import type { BackgroundProcess, Entry, SessionStatus, Snapshot, StoreKey, Turn } from "./thread.ts";

/**
 * A thread as everyone sees it. The maps keep the order of arrival and change in place, so that an event
 * costs the same in a long thread. Their values are replaced, never changed: compare them by identity.
 */
export interface ThreadState {
  seq: number;
  session: SessionStatus;
  changes: ChangeState;
  plan: Plan | null;
  readonly turns: Map<TurnId, Turn>;
  readonly entries: Map<ItemId, Entry>;
  readonly approvals: Map<RequestId, Approval>;
  readonly storeKeys: Map<string, StoreKey>;
  readonly processes: Map<number, BackgroundProcess>;
}

export const EMPTY_SNAPSHOT: Snapshot = {
  seq: 0,
  turns: [],
  entries: [],
  approvals: [],
  session: { host: { name: "bundled", state: "idle", detail: null }, generation: 1, store: { type: "live" } },
  storeKeys: [],
  processes: [],
  changes: { revision: 0, pendingFiles: 0, interrupted: [] },
  plan: null,
};

export function fromSnapshot(snapshot: Snapshot): ThreadState {
  return {
    seq: snapshot.seq,
    session: snapshot.session,
    changes: snapshot.changes,
    plan: snapshot.plan,
    turns: new Map(snapshot.turns.map((turn) => [turn.id, turn])),
    entries: new Map(snapshot.entries.map((entry) => [entry.item.id, entry])),
    approvals: new Map(snapshot.approvals.map((approval) => [approval.requestId, approval])),
    storeKeys: new Map(snapshot.storeKeys.map((key) => [key.key, key])),
    processes: new Map(snapshot.processes.map((process) => [process.sessionId, process])),
  };
}

export function toSnapshot(state: ThreadState): Snapshot {
  return {
    seq: state.seq,
    session: state.session,
    changes: state.changes,
    plan: state.plan,
    turns: [...state.turns.values()],
    entries: [...state.entries.values()],
    approvals: [...state.approvals.values()],
    storeKeys: [...state.storeKeys.values()],
    processes: [...state.processes.values()],
  };
}

export function activeTurn(state: ThreadState): Turn | undefined {
  return state.turns.values().find((turn) => turn.status === "inProgress");
}

/** Applies the next event. */
export function reduce(state: ThreadState, { method, params }: ThreadEvent): void {
  state.seq++;
  switch (method) {
    case "turn/started":
    case "turn/completed":
      state.turns.set(params.turn.id, params.turn);
      break;
    case "item/started":
    case "item/updated":
    case "item/completed":
      state.entries.set(params.item.id, {
        turnId: params.turnId,
        item: params.item,
        done: method === "item/completed",
      });
      break;
    case "item/agentMessage/delta":
      grow(state, params.itemId, "agentMessage", (item) => ({ ...item, text: item.text + params.delta }));
      break;
    case "item/reasoning/summaryTextDelta":
      grow(state, params.itemId, "reasoning", (item) => ({
        ...item,
        summary: [(item.summary[0] ?? "") + params.delta],
      }));
      break;
    case "item/commandExecution/outputDelta":
      grow(state, params.itemId, "commandExecution", (item) => ({
        ...item,
        aggregatedOutput: keepCommandOutput(item.aggregatedOutput + params.delta),
      }));
      break;
    case "item/cell/outputDelta":
      grow(state, params.itemId, "cell", (item) => ({
        ...item,
        output: keepCellOutput(item.output.concat(params.output)),
      }));
      break;
    case "approval/requested":
      state.approvals.set(params.approval.requestId, params.approval);
      break;
    case "serverRequest/resolved":
      state.approvals.delete(params.requestId);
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

function grow<Type extends Item["type"]>(
  state: ThreadState,
  id: ItemId,
  type: Type,
  extend: (item: Extract<Item, { type: Type }>) => Item,
): void {
  const entry = state.entries.get(id);
  if (entry?.item.type !== type || entry.done) return;
  state.entries.set(id, { ...entry, item: extend(entry.item as Extract<Item, { type: Type }>) });
}
