import type { NumberedEvent } from "../../protocol/app/events.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { AppRequest } from "../../protocol/app/methods.ts";
import type { OpenedThread } from "../../protocol/app/thread-methods.ts";
import type { Entry, Snapshot, ThreadSummary, Turn } from "../../protocol/app/thread.ts";
import { NO_USAGE, type ThreadUsage, type Usage } from "../../protocol/app/usage.ts";
import { textOf } from "../../protocol/content.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";
import type { ApprovalRequest } from "./approvals.ts";
import type { Client } from "./client.ts";
import { cellOf, isShown, type ShownTurn, toItem, toTurn, turnIdOf } from "./items.ts";
import { Offers } from "./pending-approvals.ts";
import { TurnDiff } from "./turn-diff.ts";

/** We may complete an item again, to add to it. A client of Codex's would show it twice. */
const REMEMBERED_ITEMS = 10_000;

function toTokens(now: Usage, before = NO_USAGE): Record<string, number> {
  const [inputTokens, outputTokens] = [now.inputTokens - before.inputTokens, now.outputTokens - before.outputTokens];
  const cachedInputTokens = now.cachedInputTokens - before.cachedInputTokens;
  const totalTokens = inputTokens + outputTokens;
  return { totalTokens, inputTokens, cachedInputTokens, outputTokens, reasoningOutputTokens: 0 };
}

/** What the person has to be told that is no item of Codex's. */
function warningFor(item: Item): string | undefined {
  if (item.type === "notice") return item.text;
  if (item.type !== "userMessage" || item.steering !== "returned") return undefined;
  return `The turn ended before the model was given this message. Send it again:\n${textOf(item.content)}`;
}

/** Tells one client, in Codex's notifications, what happens in a thread after a snapshot. */
export class Transcript {
  readonly #client: Client;
  readonly #thread: ThreadSummary;
  readonly #offers: Offers;
  /** `shownIn` is the turn that the client was told, once it has been shown the item. */
  readonly #open = new Map<ItemId, Pick<Entry, "turnId" | "item"> & { shownIn: string | undefined }>();
  readonly #completed = new Set<ItemId>();
  #usage: Usage;
  #diff: TurnDiff;
  /** The newest turn. */
  #turnId: TurnId | undefined;
  /** The turn that the client takes to be running, which may stand for a cell. */
  #running: string | undefined;

  constructor(client: Client, { thread, snapshot }: OpenedThread) {
    this.#client = client;
    this.#thread = thread;
    this.#offers = new Offers(client, thread, (itemId, request) => this.#introduce(itemId, request));
    this.#usage = snapshot.usage.total;
    this.#diff = new TurnDiff(thread.cwd);
    this.#turnId = snapshot.turns.at(-1)?.id;
    this.#running = snapshot.turns.find(({ status }) => status === "inProgress")?.id;
    for (const { turnId, item, done } of snapshot.entries) {
      if (done) this.#completed.add(item.id);
      else this.#open.set(item.id, { turnId, item, shownIn: isShown(item) ? turnIdOf({ turnId, item }) : undefined });
      if (done && item.type === "fileChange" && turnId === this.#turnId) this.#diff.add(item.changes);
    }
  }

  /** Says what the thread's turns cannot: the notices since the last message, the usage and the open questions. */
  greet({ snapshot, readOnly }: OpenedThread): void {
    const lastMessage = snapshot.entries.findLastIndex(({ item }) => item.type === "userMessage" && isShown(item));
    const warnings = [...snapshot.entries.slice(lastMessage + 1).map(({ item }) => warningFor(item)), readOnly];
    for (const warning of warnings) if (warning) this.#client.warn(this.#thread.id, warning);
    if (snapshot.usage.context) this.#tellUsage(snapshot.usage);
    for (const approval of snapshot.approvals) this.#offers.put(approval);
  }

  /** Tells what a later snapshot has that the client has not been told. */
  catchUp({ turns, entries, approvals }: Snapshot): void {
    const endRunning = (): void => {
      const turn = turns.find(({ id, status }) => id === this.#running && status !== "inProgress");
      if (turn) this.#endTurn(turn);
    };
    const untold = turns.slice(turns.findIndex(({ id }) => id === this.#turnId) + 1);
    for (const entry of entries) {
      if (this.#completed.has(entry.item.id)) continue;
      if (untold.some(({ id }) => id === entry.turnId)) {
        endRunning();
        const passed = untold.splice(0, untold.findIndex(({ id }) => id === entry.turnId) + 1);
        this.#startTurn({ ...(passed.at(-1) as Turn), status: "inProgress", error: null });
      }
      if (entry.done) this.#complete(entry);
      else this.#update(entry);
    }
    endRunning();
    for (const approval of approvals) this.#offers.put(approval);
  }

  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#offers.answered(id, answer);
  }

  close(): void {
    this.#offers.withdraw();
  }

  apply({ method, params }: NumberedEvent): void {
    switch (method) {
      case "turn/started":
        return this.#startTurn(params.turn);
      case "turn/completed":
        return this.#endTurn(params.turn);
      case "turn/plan/updated":
        return this.#tell(method, {
          turnId: this.#turnOr(params.turnId),
          explanation: params.explanation,
          plan: params.plan,
        });
      case "thread/usage/updated":
        return this.#tellUsage(params.thread);
      case "item/started":
      case "item/updated":
        return void this.#update(params);
      case "item/completed":
        return this.#complete(params);
      case "item/agentMessage/delta":
        return this.#tellText(params.itemId, params.delta);
      case "item/commandExecution/outputDelta":
        return this.#tellDelta(method, params.itemId, { delta: params.delta });
      case "item/reasoning/summaryTextDelta":
        return this.#tellDelta(method, params.itemId, { delta: params.delta, summaryIndex: 0 });
      case "approval/requested":
        return this.#offers.put(params.approval);
      case "serverRequest/resolved":
        return this.#offers.withdraw(params.requestId);
      default:
    }
  }

  #update({ turnId, item }: Pick<Entry, "turnId" | "item">, show = isShown(item)): string | undefined {
    const { item: told, shownIn: earlier } = this.#open.get(item.id) ?? {};
    // A client draws a reply from its deltas, and a process that follows the thread does not get them all.
    if (item.type === "agentMessage" && told?.type === item.type)
      this.#tellText(item.id, item.text.slice(told.text.length));
    const shownIn = earlier ?? (show ? (turnId ?? this.#turnForHandWork(item)) : undefined);
    this.#open.set(item.id, { turnId, item, shownIn });
    if (shownIn !== earlier)
      this.#tell("item/started", { turnId: shownIn, item: toItem(item), startedAtMs: Date.now() });
    return shownIn;
  }

  /** A client takes any item for the work of a turn, and waits for that turn's end. */
  #turnForHandWork(item: Item): string {
    if (this.#running) return this.#running;
    const id = turnIdOf({ turnId: null, item });
    if (item.type !== "cell" && !this.#hasHandCell()) return id;
    this.#tell("turn/started", { turn: toTurn({ id, status: "inProgress", error: null }) });
    return (this.#running = id);
  }

  #hasHandCell(): boolean {
    return this.#open.values().some(({ turnId, item }) => turnId === null && item.type === "cell");
  }

  #endStandIn(): void {
    if (this.#running && cellOf(this.#running)) this.#endTurn({ id: this.#running, status: "completed", error: null });
  }

  #complete({ turnId, item }: Pick<Entry, "turnId" | "item">): void {
    if (this.#completed.has(item.id)) return;
    this.#completed.add(item.id);
    if (this.#completed.size > REMEMBERED_ITEMS)
      this.#completed.delete(this.#completed.values().next().value as ItemId);

    const warning = warningFor(item);
    if (warning) this.#client.warn(this.#thread.id, warning);
    const begun = item.type === "fileChange" ? ({ ...item, status: "inProgress" } as const) : item;
    const shownIn = this.#update({ turnId, item: begun }, isShown(item));
    if (shownIn) this.#tell("item/completed", { turnId: shownIn, item: toItem(item), completedAtMs: Date.now() });
    this.#open.delete(item.id);
    if (item.type === "fileChange" && item.status === "completed" && turnId === this.#turnId)
      this.#diff.add(item.changes);
    // A cell's edits are told together, when it ends.
    if (item.type === "cell" || (item.type === "fileChange" && item.cellId === null)) this.#tellDiff();
    if (item.type === "cell" && !this.#hasHandCell()) this.#endStandIn();
  }

  #introduce(itemId: ItemId, { changes }: ApprovalRequest): string {
    const entry = this.#open.get(itemId);
    if (!entry) return this.#turnOr(null);
    const { turnId, item } = entry;
    const shown = item.type === "fileChange" && changes ? { ...item, changes } : item;
    return this.#update({ turnId, item: shown }, true) as string;
  }

  #startTurn(turn: Turn): void {
    this.#endStandIn();
    this.#running = this.#turnId = turn.id;
    this.#diff = new TurnDiff(this.#thread.cwd);
    this.#tell("turn/started", { turn: toTurn(turn) });
  }

  #endTurn(turn: ShownTurn): void {
    this.#running = undefined;
    this.#tellDiff();
    if (turn.error) this.#tell("error", { turnId: turn.id, error: { message: turn.error.message }, willRetry: false });
    this.#tell("turn/completed", { turn: toTurn(turn) });
  }

  #tellText(itemId: ItemId, delta: string): void {
    const open = this.#open.get(itemId);
    if (open?.item.type !== "agentMessage" || delta === "") return;
    open.item = { ...open.item, text: open.item.text + delta };
    this.#tellDelta("item/agentMessage/delta", itemId, { delta });
  }

  #tellDelta(method: string, itemId: ItemId, fields: object): void {
    const turnId = this.#open.get(itemId)?.shownIn;
    if (turnId) this.#tell(method, { turnId, itemId, ...fields });
  }

  #tellDiff(): void {
    const diff = this.#diff.take();
    if (diff) this.#tell("turn/diff/updated", { turnId: this.#turnOr(null), diff });
  }

  #tellUsage({ total, context }: ThreadUsage): void {
    // Clients take the last request's total for how full the window is.
    const last = { ...toTokens(total, this.#usage), ...(context && { totalTokens: context.usedTokens }) };
    const tokenUsage = { total: toTokens(total), last, modelContextWindow: context?.windowTokens ?? null };
    this.#usage = total;
    this.#tell("thread/tokenUsage/updated", { turnId: this.#turnOr(null), tokenUsage });
  }

  #turnOr(turnId: TurnId | null): string {
    return turnId ?? this.#turnId ?? "none";
  }

  #tell(method: string, params: object): void {
    this.#client.tell(method, { threadId: this.#thread.id, ...params });
  }
}
