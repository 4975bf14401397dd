import type { AppClient } from "../../protocol/app/client.ts";
import type { AppNotification } from "../../protocol/app/methods.ts";
import type { ItemId, ThreadId, TurnId } from "../../protocol/ids.ts";

export interface ActivityListener {
  changed(): void;
  turnEnded(): void;
}

/** Tracks the turns and cells that are running in this window. */
export class Activity {
  readonly turns = new Map<ThreadId, TurnId>();
  readonly #cells = new Map<ThreadId, Set<ItemId>>();

  get cellCount(): number {
    return this.#cells.values().reduce((sum, cells) => sum + cells.size, 0);
  }

  /** `client` must have asked for `allThreads`. */
  watch(client: AppClient, listener: ActivityListener): void {
    client.listen((notifications) => {
      const before = [this.turns.size, this.cellCount].join();
      for (const notification of notifications) this.#apply(notification, listener);
      if ([this.turns.size, this.cellCount].join() !== before) listener.changed();
    });
  }

  #apply({ method, params }: AppNotification, listener: ActivityListener): void {
    if (method === "turn/started") {
      this.turns.set(params.threadId, params.turn.id);
    } else if (method === "turn/completed") {
      if (this.turns.delete(params.threadId)) listener.turnEnded();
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
