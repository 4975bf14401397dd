import { attempt, parseJson } from "../../src/base/errors.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";

/**
 * What one window has open and has typed. All windows of a workspace share the editor's memory, where the last to write
 * a thread's draft wins. A page's `sessionStorage` is the one place that is a window's own and outlives its reload.
 */
export class WindowMemory {
  /** The editor's memory, with this window's own part laid over it. */
  readonly restored: SidebarMemory;
  readonly #storage: Pick<Storage, "getItem" | "setItem" | "removeItem">;
  readonly #key: string;
  readonly #shared: SidebarMemory;

  constructor(storage: Pick<Storage, "getItem" | "setItem" | "removeItem">, folders: string[], shared: SidebarMemory) {
    this.#storage = storage;
    // A browser's tab keeps its storage when it opens another folder.
    this.#key = `codeMode.sidebar ${folders[0] ?? ""}`;
    this.#shared = shared;
    const own = parseJson(SidebarMemory, storage.getItem(this.#key) ?? "");
    this.restored = own ? { ...own, drafts: { ...shared.drafts, ...own.drafts }, history: shared.history } : shared;
  }

  keep({ threadId, options, drafts }: SidebarMemory): void {
    const edited = Object.entries(drafts).filter(([key, draft]) => draft !== this.#shared.drafts[key]);
    // Over the storage's quota only the editor's copy is left, and an older one here must not hide it.
    this.#storage.removeItem(this.#key);
    attempt(() =>
      this.#storage.setItem(this.#key, JSON.stringify({ threadId, options, drafts: Object.fromEntries(edited) })),
    );
  }
}
