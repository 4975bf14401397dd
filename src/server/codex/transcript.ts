import type { AppRequest } from "../../protocol/app.ts";
import { textOf } from "../../protocol/content.ts";
import type { NumberedEvent } from "../../protocol/events.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";
import type { Item } from "../../protocol/items.ts";
import type { OpenedThread } from "../../protocol/thread-methods.ts";
import type { Entry, ThreadSummary, Turn } from "../../protocol/thread.ts";
import { NO_USAGE, type ThreadUsage, type Usage } from "../../protocol/usage.ts";
import type { ApprovalRequest } from "./approvals.ts";
import type { Client } from "./client.ts";
import { isShown, toItem, toTurn, turnIdOf } from "./items.ts";
import { Offers } from "./offers.ts";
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
  readonly #open = new Map<ItemId, Pick<Entry, "turnId" | "item"> & { started: boolean }>();
  readonly #completed = new Set<ItemId>();
  #usage: Usage;
  #diff: TurnDiff;
  #turnId: TurnId | undefined;

  constructor(client: Client, { thread, snapshot }: OpenedThread) {
    this.#client = client;
    this.#thread = thread;
    this.#offers = new Offers(client, thread, (itemId, request) => this.#introduce(itemId, request));
    this.#usage = snapshot.usage.total;
    this.#diff = new TurnDiff(thread.cwd);
    this.#turnId = snapshot.turns.at(-1)?.id;
    for (const { turnId, item, done } of snapshot.entries) {
      if (done) this.#completed.add(item.id);
      else this.#open.set(item.id, { turnId, item, started: isShown(item) });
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

  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#offers.answered(id, answer);
  }

  close(): void {
    this.#offers.withdraw();
  }

  apply({ method, params }: NumberedEvent): void {
    switch (method) {
      case "turn/started":
        this.#turnId = params.turn.id;
        this.#diff = new TurnDiff(this.#thread.cwd);
        return this.#tell(method, { turn: toTurn(params.turn) });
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
        return this.#update(params);
      case "item/completed":
        return this.#complete(params);
      case "item/agentMessage/delta":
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

  #update({ turnId, item }: Pick<Entry, "turnId" | "item">, show = isShown(item)): void {
    const started = this.#open.get(item.id)?.started ?? false;
    this.#open.set(item.id, { turnId, item, started: started || show });
    if (show && !started)
      this.#tell("item/started", { turnId: turnIdOf({ turnId, item }), item: toItem(item), startedAtMs: Date.now() });
  }

  #complete(entry: Pick<Entry, "turnId" | "item">): void {
    const { turnId, item } = entry;
    if (this.#completed.has(item.id)) return;
    this.#completed.add(item.id);
    if (this.#completed.size > REMEMBERED_ITEMS)
      this.#completed.delete(this.#completed.values().next().value as ItemId);

    const warning = warningFor(item);
    if (warning) this.#client.warn(this.#thread.id, warning);
    const shown = this.#open.get(item.id)?.started || isShown(item);
    if (shown) {
      this.#update({ turnId, item: item.type === "fileChange" ? { ...item, status: "inProgress" } : item }, true);
      this.#tell("item/completed", { turnId: turnIdOf(entry), item: toItem(item), completedAtMs: Date.now() });
    }
    this.#open.delete(item.id);
    if (item.type === "fileChange" && item.status === "completed" && turnId === this.#turnId)
      this.#diff.add(item.changes);
    // A cell's edits are told together, when it ends.
    if (item.type === "cell" || (item.type === "fileChange" && item.cellId === null)) this.#tellDiff();
  }

  #introduce(itemId: ItemId, { changes }: ApprovalRequest): string {
    const entry = this.#open.get(itemId);
    if (!entry) return this.#turnOr(null);
    const { turnId, item } = entry;
    this.#update({ turnId, item: item.type === "fileChange" && changes ? { ...item, changes } : item }, true);
    return turnIdOf(entry);
  }

  #endTurn(turn: Turn): void {
    this.#tellDiff();
    if (turn.error) this.#tell("error", { turnId: turn.id, error: { message: turn.error.message }, willRetry: false });
    this.#tell("turn/completed", { turn: toTurn(turn) });
  }

  #tellDelta(method: string, itemId: ItemId, fields: object): void {
    const entry = this.#open.get(itemId);
    if (entry) this.#tell(method, { turnId: turnIdOf(entry), itemId, ...fields });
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
