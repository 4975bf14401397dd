import * as vscode from "vscode";
import type { AppClient } from "../../protocol/app/client.ts";
import type { AppNotification } from "../../protocol/app/methods.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import type { ItemId, ThreadId, TurnId } from "../../protocol/ids.ts";

/** Tracks the turns and cells that are running in this window. */
export class Activity {
  readonly turns = new Map<ThreadId, TurnId>();
  readonly #cells = new Map<ThreadId, Set<ItemId>>();
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #turnEnded = new vscode.EventEmitter<{ threadId: ThreadId; turn: Turn }>();
  readonly onDidEndTurn = this.#turnEnded.event;
  readonly #processLost = new vscode.EventEmitter<{ threadId: ThreadId; news: string }>();
  /** A background process has ended by itself. */
  readonly onDidLoseProcess = this.#processLost.event;
  readonly #isOwn: (threadId: ThreadId) => boolean;

  get cellCount(): number {
    return this.#cells.values().reduce((sum, cells) => sum + cells.size, 0);
  }

  /** `client` must have asked for `allThreads`. `isOwn` is false for a thread that this window only follows. */
  constructor(client: AppClient, isOwn: (threadId: ThreadId) => boolean) {
    this.#isOwn = isOwn;
    client.listen((notifications) => {
      const before = [this.turns.size, this.cellCount].join();
      for (const notification of notifications) this.#apply(notification);
      if ([this.turns.size, this.cellCount].join() !== before) this.#changed.fire();
    });
  }

  #apply({ method, params }: AppNotification): void {
    if (method === "turn/started" && this.#isOwn(params.threadId)) {
      this.turns.set(params.threadId, params.turn.id);
    } else if (method === "turn/completed") {
      if (this.turns.delete(params.threadId)) this.#turnEnded.fire(params);
    } else if (method === "process/ended") {
      const { threadId, news } = params;
      if (news && this.#isOwn(threadId)) this.#processLost.fire({ threadId, news });
    } else if (method === "item/started" && params.item.type === "cell" && this.#isOwn(params.threadId)) {
      this.#cells.set(params.threadId, (this.#cells.get(params.threadId) ?? new Set()).add(params.item.id));
    } else if (method === "item/completed") {
      this.#cells.get(params.threadId)?.delete(params.item.id);
    } else if (method === "thread/deleted" || (method === "thread/status/changed" && params.status.type !== "active")) {
      this.#cells.delete(params.threadId);
      if (method === "thread/deleted" || params.status.type === "notLoaded") this.turns.delete(params.threadId);
    }
  }
}
