import { computed, effect, type Signal, signal } from "@preact/signals";
import { AppClient } from "../../src/protocol/app-client.ts";
import { CodeModeError, type Failure, failureOf } from "../../src/protocol/errors.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import type { EditorState, FromSidebar, SidebarMemory, ToSidebar } from "../../src/protocol/sidebar.ts";
import { VERSION } from "../../src/protocol/version.ts";
import { OpenThread } from "./open-thread.ts";
import { ThreadList } from "./thread-list.ts";

type Draft = SidebarMemory["drafts"][string];

const NEW_THREAD = "new";
/** Past this many threads, the draft that has lain longest is forgotten. */
const MAX_DRAFTS = 200;

/** Everything that the sidebar shows, and what a person can do in it. It knows nothing of the DOM. */
export class Sidebar {
  readonly post: (message: FromSidebar) => void;
  readonly client = new AppClient((request) => this.post({ type: "app", request }));
  readonly editor: Signal<EditorState>;
  readonly list = new ThreadList(this.client, (error) => this.#report(error));
  readonly listing = signal(false);
  /** Null for a new thread, which the owner starts with its first message. */
  readonly thread = signal<OpenThread | null>(null);
  /** Why the last thing that the person did was refused. */
  readonly refusal = signal<Failure | null>(null);
  readonly sending = signal(false);
  /** Rises when the composer should take the focus. */
  readonly focusRequests = signal(0);
  /** Rises when files of the workspace have changed, which may put a review out of date. */
  readonly fileChanges = signal(0);
  readonly draft = computed<Draft>(() => this.#drafts.value[this.#draftKey] ?? { text: "", asCell: false });

  readonly #drafts: Signal<SidebarMemory["drafts"]>;
  #folderChoice: PromiseWithResolvers<string | null> | undefined;

  constructor(post: (message: FromSidebar) => void, editor: EditorState, memory: SidebarMemory) {
    this.post = post;
    this.editor = signal(editor);
    this.#drafts = signal(memory.drafts);
    if (memory.threadId) this.thread.value = new OpenThread(this.client, memory.threadId);
  }

  start(): void {
    this.attempt(this.client.request("initialize", { clientInfo: { name: "sidebar", version: VERSION } }));
    this.attempt(this.client.request("host/start", {}));
    this.thread.value?.fetch();
    this.list.start(this.editor.value.folders);
    effect(() => {
      const memory = { threadId: this.thread.value?.id ?? null, drafts: this.#drafts.value };
      this.post({ type: "remember", memory });
    });
  }

  receive(message: Exclude<ToSidebar, { type: "welcome" }>): void {
    switch (message.type) {
      case "app":
        return this.client.receive(message.messages);
      case "editorChanged":
        // A setting, a key or a folder has changed, which is how most refusals are mended.
        this.refusal.value = null;
        this.editor.value = message.editor;
        return this.list.load(message.editor.folders);
      case "folderChosen":
        return this.#folderChoice?.resolve(message.folder);
      case "filesChanged":
        this.fileChanges.value++;
        return;
      case "newThread":
        this.show(null);
        this.focusRequests.value++;
        return;
      case "runCell":
        this.listing.value = false;
        return void this.send({ text: message.source, asCell: true });
    }
  }

  show(threadId: ThreadId | null): void {
    this.listing.value = false;
    if (threadId === (this.thread.value?.id ?? null)) return;
    this.refusal.value = null;
    this.thread.value?.close();
    this.thread.value = threadId && new OpenThread(this.client, threadId);
    this.thread.value?.fetch();
  }

  editDraft(change: Partial<Draft>): void {
    this.#keepDraft(this.#draftKey, { ...this.draft.value, ...change });
  }

  /** The draft stays until the owner has accepted it. */
  async sendDraft(): Promise<void> {
    const [key, sent] = [this.#draftKey, this.draft.value];
    if (this.sending.value || sent.text.trim() === "") return;
    const threadId = await this.send(sent);
    if (!threadId) return;
    // What was typed in the meantime is the start of the next message.
    const { text, asCell } = this.#drafts.value[key] ?? { ...sent, text: "" };
    this.#keepDraft(key, { text: "", asCell: false });
    this.#keepDraft(threadId, { text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text, asCell });
  }

  /** Starts a turn or a cell. Gives the thread that accepted it. */
  async send(draft: Draft): Promise<ThreadId | null> {
    this.refusal.value = null;
    this.sending.value = true;
    try {
      const threadId = this.thread.value?.id;
      return await (threadId ? this.#deliver(threadId, draft) : this.#deliverToNewThread(draft));
    } catch (error) {
      this.#report(error);
      return null;
    } finally {
      this.sending.value = false;
    }
  }

  /** Shows why a request failed, if it does. */
  attempt(request: Promise<unknown>): void {
    request.catch((error: unknown) => this.#report(error));
  }

  async #deliver(threadId: ThreadId, { text, asCell }: Draft): Promise<ThreadId> {
    if (asCell) await this.client.request("cell/run", { threadId, source: text });
    else await this.client.request("turn/start", { threadId, input: [{ type: "text", text }] });
    return threadId;
  }

  async #deliverToNewThread(draft: Draft): Promise<ThreadId> {
    this.#folderChoice?.resolve(null);
    this.#folderChoice = Promise.withResolvers();
    this.post({ type: "chooseFolder" });
    const cwd = await this.#folderChoice.promise;
    if (cwd === null) throw new CodeModeError("invalid_input", "A thread works in a folder, and none was chosen.");

    const threadId = (await this.client.request("thread/start", { cwd })).thread.id;
    try {
      await this.#deliver(threadId, draft);
      if (!this.thread.value) this.show(threadId);
      return threadId;
    } finally {
      if (this.thread.value?.id !== threadId) this.attempt(this.client.request("thread/unsubscribe", { threadId }));
    }
  }

  get #draftKey(): string {
    return this.thread.value?.id ?? NEW_THREAD;
  }

  #keepDraft(key: string, draft: Draft): void {
    const drafts = Object.entries(this.#drafts.value).filter(([other]) => other !== key);
    if (draft.text !== "" || draft.asCell) drafts.push([key, draft]);
    this.#drafts.value = Object.fromEntries(drafts.slice(-MAX_DRAFTS));
  }

  #report(error: unknown): void {
    this.refusal.value = failureOf(error);
  }
}
