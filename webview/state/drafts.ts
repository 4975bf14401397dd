import { batch, type Signal, signal } from "@preact/signals";
import { CodeModeError } from "../../src/base/errors.ts";
import { type Attachment, MAX_ATTACHMENTS } from "../../src/protocol/app/attachments.ts";
import type { Draft, SidebarMemory } from "../../src/protocol/app/sidebar.ts";

const EMPTY: Draft = { text: "", asCell: false, attachments: [], editing: undefined, pending: undefined };
/** Past this many threads, the draft that was edited longest ago is dropped. */
const MAX_DRAFTS = 200;
/** The limits on the history, for all threads together. */
const HISTORY = { entries: 100, characters: 100_000 };

/** The key of the earlier message or cell that is being edited in a thread. The thread's own draft waits meanwhile. */
export const editKeyOf = (threadId: string): string => `edit ${threadId}`;

/** A cell is its text alone. A message may be only attachments. */
export const hasContent = ({ text, asCell, attachments }: Draft): boolean =>
  text.trim() !== "" || (!asCell && attachments.length > 0);

/** What the composer shows of a draft, for comparing one with another. */
const contentOf = ({ text, asCell, attachments }: Draft): string =>
  JSON.stringify([asCell, text, asCell ? [] : attachments]);

/** Each thread's unsent message, and the history of sent ones. A key is a thread's id. */
export class Drafts {
  readonly all: Signal<SidebarMemory["drafts"]>;
  readonly history: Signal<SidebarMemory["history"]>;
  readonly #loaded: SidebarMemory["drafts"];
  readonly #hidden = signal<readonly Draft[]>([]);

  constructor({ drafts, history }: SidebarMemory) {
    this.#loaded = drafts;
    this.all = signal(drafts);
    this.history = signal(history);
  }

  of(key: string): Draft {
    const draft = this.all.value[key];
    return draft && !this.#hidden.value.includes(draft) ? draft : EMPTY;
  }

  /** Whether the draft is still the one that this page loaded. */
  isAsLoaded(key: string): boolean {
    return this.of(key) === this.#loaded[key];
  }

  /** Empties the composer but leaves `all` as it is, since a save would overwrite another window's newer draft. */
  hide(key: string): void {
    this.#hidden.value = [...this.#hidden.value, this.of(key)];
  }

  edit(key: string, change: Partial<Draft>): void {
    const draft = { ...this.of(key), ...change };
    const drafts = Object.entries(this.all.value).filter(([other]) => other !== key);
    if (draft.text !== "" || draft.asCell || draft.editing || draft.attachments.length > 0) drafts.push([key, draft]);
    this.all.value = Object.fromEntries(drafts.slice(-MAX_DRAFTS));
  }

  /** Duplicates are ignored. */
  attach(key: string, more: Attachment[]): void {
    const unique = new Map([...this.of(key).attachments, ...more].map((each) => [JSON.stringify(each), each]));
    if (unique.size > MAX_ATTACHMENTS) {
      const advice = `A message holds at most ${MAX_ATTACHMENTS} attachments. Remove some, or attach a folder.`;
      throw new CodeModeError("limit_exceeded", advice);
    }
    this.edit(key, { attachments: [...unique.values()], asCell: false });
  }

  /** The owner has accepted `sent`. What was added in the meantime is the start of the next message in `threadId`. */
  accepted(key: string, threadId: string, sent: Draft): void {
    if (sent.editing) this.#acceptedEdit(threadId, sent);
    else this.#carryOver(key, threadId, sent);
  }

  #carryOver(key: string, threadId: string, sent: Draft): void {
    const { text, asCell, attachments } = this.of(key);
    batch(() => {
      this.record(threadId, sent);
      this.edit(key, EMPTY);
      this.edit(threadId, {
        text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
        asCell,
        attachments: attachments.filter((each) => sent.asCell || !sent.attachments.includes(each)),
      });
    });
  }

  /** What was added to an edit in the meantime joins the thread's own draft. */
  #acceptedEdit(threadId: string, sent: Draft): void {
    const key = editKeyOf(threadId);
    batch(() => {
      const own = this.of(threadId);
      this.#carryOver(key, threadId, sent);
      const added = this.of(threadId);
      const text = [own.text, added.text].filter(Boolean).join("\n\n");
      this.edit(threadId, { ...own, text, attachments: [...own.attachments, ...added.attachments] });
    });
  }

  /** Puts an earlier message or cell in the composer, in front of the thread's own draft. */
  startEdit(threadId: string, draft: Draft): void {
    batch(() => {
      this.dropEdit(threadId);
      this.edit(editKeyOf(threadId), { editing: { turnId: null, conversation: false, files: false }, ...draft });
    });
  }

  /** The edit goes to the history, so that a slip of the finger loses nothing. */
  dropEdit(threadId: string): void {
    this.record(threadId, this.of(editKeyOf(threadId)));
    this.edit(editKeyOf(threadId), EMPTY);
  }

  record(key: string, draft: Draft): void {
    const { text, asCell, attachments } = draft;
    const content = contentOf(draft);
    if (!hasContent(draft) || content.length > HISTORY.characters) return;
    const others = this.history.value.filter((entry) => entry.key !== key || contentOf(entry) !== content);
    let room = HISTORY.characters;
    const added = { key, text, asCell, attachments: asCell ? [] : attachments };
    const newestFirst = [...others, added].slice(-HISTORY.entries).reverse();
    this.history.value = newestFirst.filter((entry) => (room -= contentOf(entry).length) >= 0).reverse();
  }

  /** Steps through a thread's history, unless that would replace what the person has written. Says whether it did. */
  recall(key: string, step: -1 | 1): boolean {
    const draft = this.of(key);
    const { asCell } = draft;
    const blank = { ...EMPTY, asCell };
    const entries = [...this.history.value.filter((entry) => entry.key === key && entry.asCell === asCell), blank];
    const from = entries.findLastIndex((entry) => contentOf(entry) === contentOf(draft));
    const next = entries[from + step];
    if (from < 0 || !next) return false;
    this.edit(key, { text: next.text, attachments: asCell ? draft.attachments : next.attachments });
    return true;
  }

  forget(key: string): void {
    this.edit(key, EMPTY);
    this.edit(editKeyOf(key), EMPTY);
    this.history.value = this.history.value.filter((entry) => entry.key !== key);
  }
}
