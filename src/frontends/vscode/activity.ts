import * as vscode from "vscode";
import type { AppClient } from "../../protocol/app/client.ts";
import type { AppNotification } from "../../protocol/app/methods.ts";
import type { ItemId, ThreadId, TurnId } from "../../protocol/ids.ts";

/** Tracks the turns and cells that are running in this window. */
export class Activity {
  readonly turns = new Map<ThreadId, TurnId>();
  readonly #cells = new Map<ThreadId, Set<ItemId>>();
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;

  get cellCount(): number {
    return this.#cells.values().reduce((sum, cells) => sum + cells.size, 0);
  }

  /** `client` must have asked for `allThreads`. */
  constructor(client: AppClient, turnEnded: () => void) {
    client.listen((notifications) => {
      const before = [this.turns.size, this.cellCount].join();
      for (const notification of notifications) this.#apply(notification, turnEnded);
      if ([this.turns.size, this.cellCount].join() !== before) this.#changed.fire();
    });
  }

  #apply({ method, params }: AppNotification, turnEnded: () => void): void {
    if (method === "turn/started") {
      this.turns.set(params.threadId, params.turn.id);
    } else if (method === "turn/completed") {
      if (this.turns.delete(params.threadId)) turnEnded();
    } else if (method === "item/started" && params.item.type === "cell") {
      this.#cells.set(params.threadId, (this.#cells.get(params.threadId) ?? new Set()).add(params.item.id));
    } else if (method === "item/completed") {
      this.#cells.get(params.threadId)?.delete(params.item.id);
    } else if (method === "thread/deleted" || (method === "thread/status/changed" && params.status.type !== "active")) {
      this.#cells.delete(params.threadId);
      if (method === "thread/deleted" || params.status.type === "notLoaded") this.turns.delete(params.threadId);
    }
  }
}
