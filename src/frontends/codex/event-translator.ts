import type { NumberedEvent } from "../../protocol/app/events.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { AppRequest } from "../../protocol/app/methods.ts";
import type { OpenedThread } from "../../protocol/app/thread-methods.ts";
import type { Entry, Snapshot, ThreadSummary, Turn } from "../../protocol/app/thread.ts";
import { NO_USAGE, type ThreadUsage, type Usage } from "../../protocol/app/usage.ts";
import { textOf } from "../../protocol/content.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";
import type { ApprovalRequest } from "./approvals.ts";
import type { CodexClient } from "./client.ts";
import { cellOf, isShown, type ShownTurn, toItem, toTurn, turnIdOf } from "./items.ts";
import { PendingApprovals } from "./pending-approvals.ts";
import { TurnDiff } from "./turn-diff.ts";

/** Our protocol may complete an item twice, and Codex's clients would show both, so ids are remembered. */
const REMEMBERED_ITEMS = 10_000;

function toTokens(now: Usage, before = NO_USAGE): Record<string, number> {
  const [inputTokens, outputTokens] = [now.inputTokens - before.inputTokens, now.outputTokens - before.outputTokens];
  const cachedInputTokens = now.cachedInputTokens - before.cachedInputTokens;
  const totalTokens = inputTokens + outputTokens;
  return { totalTokens, inputTokens, cachedInputTokens, outputTokens, reasoningOutputTokens: 0 };
}

/** The warning for an item that Codex has no type for, but that the person must see. */
function warningFor(item: Item): string | undefined {
  if (item.type === "notice") return item.text;
  if (item.type !== "userMessage" || item.steering !== "returned") return undefined;
  return `The turn ended before the model was given this message. Send it again:\n${textOf(item.content)}`;
}

/** Translates a thread's events after a snapshot into Codex's notifications, for one client. */
export class EventTranslator {
  readonly #client: CodexClient;
  readonly #thread: ThreadSummary;
  readonly #approvals: PendingApprovals;
  /** The unfinished items. Once the client has been sent one, `shownIn` is the turn id that it was sent with. */
  readonly #open = new Map<ItemId, Pick<Entry, "turnId" | "item"> & { shownIn: string | undefined }>();
  readonly #completed = new Set<ItemId>();
  #usage: Usage;
  #diff: TurnDiff;
  /** The newest turn. */
  #turnId: TurnId | undefined;
  /** The turn that the client believes is running. It may be the synthetic turn of a cell that was run by hand. */
  #running: string | undefined;

  constructor(client: CodexClient, { thread, snapshot }: OpenedThread) {
    this.#client = client;
    this.#thread = thread;
    this.#approvals = new PendingApprovals(client, thread, (itemId, request) => this.#showItem(itemId, request));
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

  /** Sends what the response lacks: the notices since the last message, the usage and the open approvals. */
  sendInitialState({ snapshot, readOnly }: OpenedThread): void {
    const lastMessage = snapshot.entries.findLastIndex(({ item }) => item.type === "userMessage" && isShown(item));
    const warnings = [...snapshot.entries.slice(lastMessage + 1).map(({ item }) => warningFor(item)), readOnly];
    for (const warning of warnings) if (warning) this.#client.warn(this.#thread.id, warning);
    if (snapshot.usage.context) this.#sendUsage(snapshot.usage);
    for (const approval of snapshot.approvals) this.#approvals.show(approval);
  }

  /** Sends whatever a later snapshot has that the client has not been sent. */
  catchUp({ turns, entries, approvals }: Snapshot): void {
    const endRunning = (): void => {
      const turn = turns.find(({ id, status }) => id === this.#running && status !== "inProgress");
      if (turn) this.#endTurn(turn);
    };
    const unsent = turns.slice(turns.findIndex(({ id }) => id === this.#turnId) + 1);
    for (const entry of entries) {
      if (this.#completed.has(entry.item.id)) continue;
      if (unsent.some(({ id }) => id === entry.turnId)) {
        endRunning();
        const passed = unsent.splice(0, unsent.findIndex(({ id }) => id === entry.turnId) + 1);
        this.#startTurn({ ...(passed.at(-1) as Turn), status: "inProgress", error: null });
      }
      if (entry.done) this.#complete(entry);
      else this.#update(entry);
    }
    endRunning();
    for (const approval of approvals) this.#approvals.show(approval);
  }

  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#approvals.answered(id, answer);
  }

  close(): void {
    this.#approvals.withdraw();
  }

  apply({ method, params }: NumberedEvent): void {
    switch (method) {
      case "turn/started":
        return this.#startTurn(params.turn);
      case "turn/completed":
        return this.#endTurn(params.turn);
      case "turn/plan/updated":
        return this.#notify(method, {
          turnId: params.turnId ?? this.#lastTurnId(),
          explanation: params.explanation,
          plan: params.plan,
        });
      case "thread/usage/updated":
        return this.#sendUsage(params.thread);
      case "item/started":
      case "item/updated":
        return void this.#update(params);
      case "item/completed":
        return this.#complete(params);
      case "item/agentMessage/delta":
        return this.#sendText(params.itemId, params.delta);
      case "item/commandExecution/outputDelta":
        return this.#sendDelta(method, params.itemId, { delta: params.delta });
      case "item/reasoning/summaryTextDelta":
        return this.#sendDelta(method, params.itemId, { delta: params.delta, summaryIndex: 0 });
      case "approval/requested":
        return this.#approvals.show(params.approval);
      case "serverRequest/resolved":
        return this.#approvals.withdraw(params.requestId);
      default:
    }
  }

  #update({ turnId, item }: Pick<Entry, "turnId" | "item">, show = isShown(item)): string | undefined {
    const { item: previous, shownIn: earlier } = this.#open.get(item.id) ?? {};
    // A client draws a reply from its deltas, and a process that follows the thread does not get them all.
    if (item.type === "agentMessage" && previous?.type === item.type)
      this.#sendText(item.id, item.text.slice(previous.text.length));
    const shownIn = earlier ?? (show ? (turnId ?? this.#turnForManualCell(item)) : undefined);
    this.#open.set(item.id, { turnId, item, shownIn });
    if (shownIn !== earlier)
      this.#notify("item/started", { turnId: shownIn, item: toItem(item), startedAtMs: Date.now() });
    return shownIn;
  }

  /** A client expects every item to be in a turn that ends, so a cell that was run by hand starts a synthetic turn. */
  #turnForManualCell(item: Item): string {
    if (this.#running) return this.#running;
    const id = turnIdOf({ turnId: null, item });
    if (item.type !== "cell" && !this.#hasManualCell()) return id;
    this.#notify("turn/started", { turn: toTurn({ id, status: "inProgress", error: null }) });
    return (this.#running = id);
  }

  #hasManualCell(): boolean {
    return this.#open.values().some(({ turnId, item }) => turnId === null && item.type === "cell");
  }

  #endSyntheticTurn(): void {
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
    if (shownIn) this.#notify("item/completed", { turnId: shownIn, item: toItem(item), completedAtMs: Date.now() });
    this.#open.delete(item.id);
    if (item.type === "fileChange" && item.status === "completed" && turnId === this.#turnId)
      this.#diff.add(item.changes);
    // A cell's edits are sent together, when it ends.
    if (item.type === "cell" || (item.type === "fileChange" && item.cellId === null)) this.#sendDiff();
    if (item.type === "cell" && !this.#hasManualCell()) this.#endSyntheticTurn();
  }

  #showItem(itemId: ItemId, { changes }: ApprovalRequest): string {
    const entry = this.#open.get(itemId);
    if (!entry) return this.#lastTurnId();
    const { turnId, item } = entry;
    const shown = item.type === "fileChange" && changes ? { ...item, changes } : item;
    return this.#update({ turnId, item: shown }, true) as string;
  }

  #startTurn(turn: Turn): void {
    this.#endSyntheticTurn();
    this.#running = this.#turnId = turn.id;
    this.#diff = new TurnDiff(this.#thread.cwd);
    this.#notify("turn/started", { turn: toTurn(turn) });
  }

  #endTurn(turn: ShownTurn): void {
    this.#running = undefined;
    this.#sendDiff();
    if (turn.error)
      this.#notify("error", { turnId: turn.id, error: { message: turn.error.message }, willRetry: false });
    this.#notify("turn/completed", { turn: toTurn(turn) });
  }

  #sendText(itemId: ItemId, delta: string): void {
    const open = this.#open.get(itemId);
    if (open?.item.type !== "agentMessage" || delta === "") return;
    open.item = { ...open.item, text: open.item.text + delta };
    this.#sendDelta("item/agentMessage/delta", itemId, { delta });
  }

  #sendDelta(method: string, itemId: ItemId, fields: object): void {
    const turnId = this.#open.get(itemId)?.shownIn;
    if (turnId) this.#notify(method, { turnId, itemId, ...fields });
  }

  #sendDiff(): void {
    const diff = this.#diff.take();
    if (diff) this.#notify("turn/diff/updated", { turnId: this.#lastTurnId(), diff });
  }

  #sendUsage({ total, context }: ThreadUsage): void {
    // Clients take the last request's total for how full the window is.
    const last = { ...toTokens(total, this.#usage), ...(context && { totalTokens: context.usedTokens }) };
    const tokenUsage = { total: toTokens(total), last, modelContextWindow: context?.windowTokens ?? null };
    this.#usage = total;
    this.#notify("thread/tokenUsage/updated", { turnId: this.#lastTurnId(), tokenUsage });
  }

  /** Codex's notifications need a turn id, even before the first turn. */
  #lastTurnId(): string {
    return this.#turnId ?? "none";
  }

  #notify(method: string, params: object): void {
    this.#client.notify(method, { threadId: this.#thread.id, ...params });
  }
}
