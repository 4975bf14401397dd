import { batch, computed, effect, type Signal, signal } from "@preact/signals";
import { CodeModeError, type Failure, failureOf } from "../../src/base/errors.ts";
import { VERSION } from "../../src/base/version.ts";
import type { Attachment } from "../../src/protocol/app/attachments.ts";
import { AppClient } from "../../src/protocol/app/client.ts";
import { BUILTIN_COMMANDS, parseSlashCommand } from "../../src/protocol/app/customisations.ts";
import type { AppNotification } from "../../src/protocol/app/methods.ts";
import type { Draft, EditorState, FromSidebar, SidebarMemory, ToSidebar } from "../../src/protocol/app/sidebar.ts";
import { builtinIn, savedCellIn } from "../../src/protocol/app/slash-calls.ts";
import type { ThreadOptions } from "../../src/protocol/app/thread-options.ts";
import type { UserContent } from "../../src/protocol/content.ts";
import type { ThreadId, TurnId } from "../../src/protocol/ids.ts";
import { draftOf } from "./draft-of.ts";
import { Drafts, editKeyOf, hasContent } from "./drafts.ts";
import { EditorLink } from "./editor-link.ts";
import { McpServers } from "./mcp-servers.ts";
import { OpenAgents } from "./open-agents.ts";
import { OpenThread } from "./open-thread.ts";
import { OwnerStatus } from "./owner-status.ts";
import { earlierWith, hasArrived } from "./pending-sends.ts";
import { dropWhenOutdated } from "./refusals.ts";
import { hideDraftsSentElsewhere } from "./sent-elsewhere.ts";
import { runBuiltin } from "./slash-commands.ts";
import { takeBack } from "./take-back.ts";
import { ThreadList } from "./thread-list.ts";

type Message = Omit<Draft, "attachments"> & Partial<Draft>;

const NEW_THREAD = "new";

/** Everything that the sidebar shows, and what a person can do in it. It knows nothing of the DOM. */
export class Sidebar {
  readonly post: (message: FromSidebar) => void;
  readonly client = new AppClient((request) => this.post({ type: "app", request }));
  readonly link = new EditorLink((message) => this.post(message));
  readonly editor: Signal<EditorState>;
  /** A label for the selection in the active editor. */
  readonly selection = signal<string | null>(null);
  readonly list = new ThreadList(this.client);
  readonly listing = signal(false);
  readonly mcp = new McpServers(this.client);
  readonly owner = new OwnerStatus(this.client);
  /** Null for a new thread, which the owner starts with its first message. */
  readonly thread = signal<OpenThread | null>(null);
  readonly agents = new OpenAgents(this.client);
  /** Why the last thing that the person did was refused. */
  readonly refusal = signal<Failure | null>(null);
  /** How many sends are under way. A cell from the editor can be sent at the same time as the draft. */
  readonly #sends = signal(0);
  readonly sending = computed(() => this.#sends.value > 0);
  /** Incremented when the composer should take the focus. */
  readonly focusRequests = signal(0);
  /** Incremented when files of the workspace have changed, which may put a review out of date. */
  readonly fileChanges = signal(0);
  /** What the person has started, and is still under way. */
  readonly attempts = new Set<Promise<unknown>>();
  readonly drafts: Drafts;
  readonly draft = computed(() => this.drafts.of(this.draftKey));
  /** The open thread's overrides of the user's settings. */
  readonly options = computed(() => this.thread.value?.options.value ?? this.#newOptions.value);
  /** The open thread's folder, or the one that a new thread most likely gets. */
  readonly folder = computed(() => this.thread.value?.summary.value?.cwd ?? this.editor.value.folders[0]);
  readonly inEffect = computed(() => ({ ...this.editor.value.settings, ...this.options.value }));

  readonly #newOptions: Signal<ThreadOptions>;
  readonly #attaching = new Set<Promise<void>>();
  /** The draft that was sent last, and the thread that accepts it. */
  #lastSent: { text: string; accepted: Promise<ThreadId | null> } | undefined;

  constructor(post: (message: FromSidebar) => void, editor: EditorState, memory: SidebarMemory) {
    this.post = post;
    this.editor = signal(editor);
    this.drafts = new Drafts(memory);
    this.#newOptions = signal(memory.options);
    if (memory.threadId) this.thread.value = new OpenThread(this.client, memory.threadId);
  }

  get draftKey(): string {
    const key = this.thread.value?.id ?? NEW_THREAD;
    return this.drafts.of(editKeyOf(key)).editing ? editKeyOf(key) : key;
  }

  start(): void {
    this.attempt(this.client.request("initialize", { clientInfo: { name: "sidebar", version: VERSION } }));
    this.attempt(this.owner.follow());
    dropWhenOutdated(this.refusal, { host: this.owner.host, thread: this.thread });
    this.client.listen((notifications) => notifications.forEach((notification) => this.#apply(notification)));
    this.thread.value?.fetch();
    for (const key of Object.keys(this.drafts.all.value)) void this.#acceptIfArrived(key);
    hideDraftsSentElsewhere(this.drafts, this.thread);
    this.list.follow();
    this.list.load({ folders: this.editor.value.folders });
    this.mcp.follow();
    // An agent's transcript covers the page, so it closes when another thread, the list or the composer is wanted.
    for (const cause of [this.thread, this.listing, this.focusRequests])
      cause.subscribe(() => this.agents.closeDownTo(0));
    this.folder.subscribe((cwd) => void this.mcp.load(cwd));
    effect(() => {
      const [drafts, history] = [this.drafts.all.value, this.drafts.history.value];
      const memory = { threadId: this.thread.value?.id ?? null, options: this.#newOptions.value, drafts, history };
      this.post({ type: "remember", memory });
    });
  }

  receive(message: Exclude<ToSidebar, { type: "welcome" }>): void {
    switch (message.type) {
      case "app":
        return this.client.receive(message.messages);
      case "answer":
        return this.link.receive(message);
      case "editorChanged":
        // A setting, a key or a folder has changed, which is how most refusals are fixed.
        this.refusal.value = null;
        this.editor.value = message.editor;
        return this.list.load({ folders: message.editor.folders });
      case "selectionChanged":
        this.selection.value = message.label;
        return;
      case "filesChanged":
        this.fileChanges.value++;
        return;
      case "showThread":
        this.show(message.threadId);
        this.focusRequests.value++;
        return;
      case "listThreads":
        this.listing.value = true;
        return;
      case "attach":
        this.listing.value = false;
        this.focusRequests.value++;
        return message.attachments.length > 0 ? this.attach(message.attachments) : undefined;
      case "runCell":
        this.listing.value = false;
        return void this.send({ text: message.source, asCell: true });
    }
  }

  show(threadId: ThreadId | null): void {
    this.listing.value = false;
    this.#open(threadId);
  }

  editDraft(change: Partial<Draft>): void {
    this.drafts.edit(this.draftKey, change);
  }

  /** Attaches to the draft that is open now, even if another is open by the time the attachments are ready. */
  attach(attachments: Attachment[] | Promise<Attachment[]>): void {
    const key = this.draftKey;
    const attached = Promise.resolve(attachments).then((ready) => this.drafts.attach(key, ready));
    this.refusal.value = null;
    this.#attaching.add(attached);
    this.attempt(attached.finally(() => this.#attaching.delete(attached)));
  }

  detach(attachment: Attachment): void {
    this.refusal.value = null;
    this.editDraft({ attachments: this.draft.value.attachments.filter((other) => other !== attachment) });
  }

  /** Puts a message that the model never got into the composer, before any message that is there. */
  putBack({ id }: OpenThread, content: UserContent[]): void {
    const { text, attachments } = draftOf(content, this.link);
    const draft = this.draft.value;
    if (draft.editing || (draft.asCell && hasContent(draft)))
      this.drafts.startEdit(id, { text, asCell: false, attachments: [] });
    else this.editDraft({ text: [...new Set([text, draft.text])].filter(Boolean).join("\n\n"), asCell: false });
    this.attach(attachments);
    this.focusRequests.value++;
  }

  /** Puts a cell's source in the composer. Whatever the person has written there waits behind it. */
  editCell({ id }: OpenThread, source: string): void {
    if (this.sending.value) return;
    const draft = this.draft.value;
    if (draft.editing || hasContent(draft)) this.drafts.startEdit(id, { text: source, asCell: true, attachments: [] });
    else this.editDraft({ text: source, asCell: true });
    this.focusRequests.value++;
  }

  /** Shows the message that began a turn in the composer, in place of the draft. Nothing is taken back yet. */
  async startEditing({ id }: OpenThread, turnId: TurnId, content: UserContent[]): Promise<void> {
    if (this.sending.value) return;
    if (this.drafts.of(editKeyOf(id)).editing?.turnId !== turnId) {
      const { text, attachments } = draftOf(content, this.link);
      const editing = { turnId, conversation: true, files: true };
      this.drafts.startEdit(id, { text, asCell: false, attachments: await attachments, editing });
    }
    this.refusal.value = null;
    this.focusRequests.value++;
  }

  cancelEditing(): void {
    if (!this.thread.value || !this.draft.value.editing || this.sending.value) return;
    this.drafts.dropEdit(this.thread.value.id);
    this.refusal.value = null;
    this.focusRequests.value++;
  }

  /** Waits for the previous message and any attachments, then sends. The draft stays until it is accepted. */
  async sendDraft(): Promise<void> {
    if (this.sending.value && this.#lastSent) {
      const { text, accepted } = this.#lastSent;
      // Once an edit is sent, the thread's own draft returns to the composer. A second Enter must not send that.
      if (this.draft.value.editing) return;
      if (text === this.draft.value.text || (await accepted) !== this.draftKey) return;
    }
    const key = this.draftKey;
    // An earlier page was sending this draft, and the owner may have accepted it since the check in `start`.
    if (this.draft.value.pending && ((await this.#acceptIfArrived(key)) || key !== this.draftKey)) return;
    if (this.#attaching.size > 0) {
      const attached = await Promise.allSettled(this.#attaching);
      if (key !== this.draftKey || attached.some(({ status }) => status === "rejected")) return;
    }
    const builtin = this.draft.value.asCell ? undefined : builtinIn(this.draft.value.text, BUILTIN_COMMANDS);
    if (builtin) {
      this.refusal.value = null;
      const goesOn = await runBuiltin(this, builtin.command.name, builtin.typed).catch((error: unknown) =>
        this.#report(error),
      );
      if (!goesOn || key !== this.draftKey) return;
    }
    const sent = this.draft.value;
    if (this.sending.value || !hasContent(sent)) return;
    const accepted = this.send(sent, key);
    this.#lastSent = { text: sent.text, accepted };
    await accepted;
  }

  /** Starts a turn or a cell, or steers the running turn. Gives the thread that accepted it. `key` is its draft's. */
  async send(message: Message, key?: string): Promise<ThreadId | null> {
    this.refusal.value = null;
    this.#sends.value++;
    const thread = this.thread.value;
    try {
      const cwd = this.folder.value;
      const isCommand = !message.asCell && cwd !== undefined && parseSlashCommand(message.text);
      const source = isCommand && (await savedCellIn(message.text, this.client, cwd));
      const given = source ? { ...message, text: source, asCell: true } : message;
      const mark = (threadId: ThreadId): void => {
        const pending = { threadId, text: message.text, sentAs: given.text, earlier: earlierWith(thread, given.text) };
        if (key) this.drafts.edit(key, { pending });
      };
      if (thread) mark(thread.id);
      const threadId = await (thread ? this.#deliverTo(thread, given) : this.#deliverToNewThread(given, mark));
      if (!threadId) return null;
      // One batch, so that no keystroke lands between opening the new thread and moving its draft.
      batch(() => {
        if (key) this.drafts.accepted(key, threadId, { attachments: [], ...message });
        if (!thread && !this.thread.value) this.#open(threadId);
      });
      if (!thread && this.thread.value?.id !== threadId) this.#unsubscribe(threadId);
      return threadId;
    } catch (error) {
      this.#report(error);
      return null;
    } finally {
      if (key && this.drafts.of(key).pending) this.drafts.edit(key, { pending: undefined });
      this.#sends.value--;
    }
  }

  /** Replaces all of the options, so it is refused until the thread's present ones are known. */
  async configure(options: ThreadOptions): Promise<void> {
    const thread = this.thread.value;
    if (!thread) this.#newOptions.value = options;
    else if (thread.summary.value) await this.client.request("thread/configure", { threadId: thread.id, options });
    else throw new CodeModeError("conflict", "The thread is not open yet. Try again once it shows.");
  }

  async takeOver(thread: OpenThread): Promise<void> {
    await this.client.request("thread/takeOver", { threadId: thread.id });
    this.refusal.value = null;
    thread.fetch();
  }

  /** Shows why a request failed, if it does. Until it ends, the button that made it does nothing. */
  attempt(request: Promise<unknown>): void {
    this.attempts.add(request);
    request.finally(() => this.attempts.delete(request)).catch((error: unknown) => this.#report(error));
  }

  #open(threadId: ThreadId | null): void {
    if (threadId === (this.thread.value?.id ?? null)) return;
    this.refusal.value = null;
    this.thread.value?.close();
    this.thread.value = threadId && new OpenThread(this.client, threadId);
    this.thread.value?.fetch();
  }

  #apply({ method, params }: AppNotification): void {
    const shown = this.thread.value;
    if (method === "thread/deleted") {
      if (shown?.id === params.threadId) this.#open(null);
      this.drafts.forget(params.threadId);
    } else if ((method === "thread/updated" || method === "thread/started") && shown?.id === params.thread.id) {
      if (shown.access.value === "archived") shown.fetch();
      else if (params.thread.archived) this.attempt(this.#closeIfArchived(shown));
      else shown.summary.value = params.thread;
    }
  }

  /** Asks first, because an update from the thread index can still say "archived" just after an unarchive. */
  async #closeIfArchived(shown: OpenThread): Promise<void> {
    const { thread } = await this.client.request("thread/read", { threadId: shown.id });
    if (thread.archived && this.thread.value === shown) this.#open(null);
  }

  /** For a draft that an earlier page was sending. Says whether the draft has now been dealt with. */
  async #acceptIfArrived(key: string): Promise<boolean> {
    const { pending } = this.drafts.of(key);
    if (!pending || this.sending.value || !(await hasArrived(this.client, pending))) return false;
    const draft = this.drafts.of(key);
    if (draft.pending !== pending) return true;
    batch(() => {
      this.drafts.accepted(key, pending.threadId, { ...draft, text: pending.text });
      if (key !== NEW_THREAD) return;
      this.#newOptions.value = {};
      if (!this.thread.value) this.#open(pending.threadId);
    });
    return true;
  }

  /** Null if the person cancelled. */
  async #deliverTo(thread: OpenThread, message: Message): Promise<ThreadId | null> {
    const [threadId, { editing }] = [thread.id, message];
    if (editing) {
      if (!(await takeBack(this, thread, editing))) return null;
      // If the message is now refused, sending it again has nothing more to take back.
      this.drafts.edit(editKeyOf(threadId), { editing: { ...editing, turnId: null } });
    }
    const expectedTurnId = editing?.turnId || thread.readOnly.value ? undefined : thread.runningTurn.value?.id;
    if (expectedTurnId && !message.asCell) {
      const input = await this.#inputOf(threadId, message);
      await this.client.request("turn/steer", { threadId, input, expectedTurnId });
    } else {
      await this.#deliver(threadId, message);
    }
    return threadId;
  }

  async #deliverToNewThread(message: Message, started: (threadId: ThreadId) => void): Promise<ThreadId> {
    const cwd = await this.link.ask("chooseFolder", {});
    if (cwd === null) throw new CodeModeError("invalid_input", "A thread works in a folder, and none was chosen.");
    const threadId = (await this.client.request("thread/start", { cwd, options: this.#newOptions.value })).thread.id;
    started(threadId);
    try {
      await this.#deliver(threadId, message);
    } catch (error) {
      this.#unsubscribe(threadId);
      throw error;
    }
    this.#newOptions.value = {};
    return threadId;
  }

  async #deliver(threadId: ThreadId, message: Message): Promise<void> {
    if (message.asCell) await this.client.request("cell/run", { threadId, source: message.text });
    else await this.client.request("turn/start", { threadId, input: await this.#inputOf(threadId, message) });
  }

  async #inputOf(threadId: ThreadId, { text, attachments = [] }: Message): Promise<UserContent[]> {
    const typed: UserContent[] = text.trim() === "" ? [] : [{ type: "text", text }];
    if (attachments.length === 0) return typed;
    const { cwd } = (await this.client.request("thread/read", { threadId })).thread;
    return [...typed, ...(await this.link.ask("readAttachments", { cwd, attachments }))];
  }

  #unsubscribe(threadId: ThreadId): void {
    this.attempt(this.client.request("thread/unsubscribe", { threadId }));
  }

  #report(error: unknown): void {
    this.refusal.value = failureOf(error);
  }
}
