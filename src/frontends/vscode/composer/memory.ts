import type * as vscode from "vscode";
import { Mutex } from "../../../base/mutex.ts";
import { SidebarMemory } from "../../../protocol/app/sidebar.ts";
import type { ThreadId } from "../../../protocol/ids.ts";
import type { DraftImages } from "./draft-images.ts";
import type { DraftStore } from "./draft-store.ts";

const STATE_KEY = "sidebar";

/** Keeps the sidebar's memory for its next page. The open thread is in the workspace's state, and drafts are in files. */
export class SavedMemory {
  readonly #state: Pick<vscode.Memento, "get" | "update">;
  readonly #store: DraftStore;
  readonly #images: DraftImages;
  readonly #disk = new Mutex();
  #latest: SidebarMemory;

  constructor(state: Pick<vscode.Memento, "get" | "update">, store: DraftStore, images: DraftImages) {
    this.#state = state;
    this.#store = store;
    this.#images = images;
    this.#latest = this.#readState();
  }

  get threadId(): ThreadId | null {
    return this.#latest.threadId;
  }

  load(): Promise<SidebarMemory> {
    return this.#disk.run(async () => {
      // Version 0.1.0 kept the drafts in the state too. They move to files with the next save.
      const old = this.#readState();
      const { drafts, history } = await this.#store.load();
      const written = { drafts: { ...old.drafts, ...drafts }, history: [...old.history, ...history] };
      return { ...this.#latest, ...written };
    });
  }

  /** The page calls this at every keystroke. Of the calls that wait for the disk, only the last writes. */
  async save(memory: SidebarMemory): Promise<void> {
    const before = this.#latest;
    this.#latest = memory;
    await this.#disk.run(async () => {
      if (memory !== this.#latest) return;
      await this.#store.save(memory);
      const state = { threadId: memory.threadId, options: memory.options };
      // Not awaited: it goes through the window, which may be closing.
      if (JSON.stringify(state) !== JSON.stringify(this.#state.get(STATE_KEY)))
        void this.#state.update(STATE_KEY, state);
    });
    await this.#images.dropUnused(before, memory);
  }

  /** Resolves once all that was saved is on the disk. */
  settled(): Promise<void> {
    return this.#disk.settled();
  }

  #readState(): SidebarMemory {
    return SidebarMemory.safeParse(this.#state.get(STATE_KEY)).data ?? SidebarMemory.parse({});
  }
}
