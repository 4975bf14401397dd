import { batch, type Signal, signal } from "@preact/signals";
import { CodeModeError } from "../../src/base/errors.ts";
import { type Attachment, MAX_ATTACHMENTS } from "../../src/protocol/app/attachments.ts";
import type { Draft, SidebarMemory } from "../../src/protocol/app/sidebar.ts";

const EMPTY: Draft = { text: "", asCell: false, attachments: [], editing: undefined };
/** Past this many threads, the draft that was edited longest ago is dropped. */
const MAX_DRAFTS = 200;
/** The history is saved with the drafts at every keystroke, so it is kept small. */
const HISTORY = { entries: 100, characters: 100_000 };

/** The key of the earlier message that is being edited in a thread. The thread's own draft waits meanwhile. */
export const editKeyOf = (threadId: string): string => `edit ${threadId}`;

/** Each thread's unsent message, and the history of sent ones. A key is a thread's id. */
export class Drafts {
  readonly all: Signal<SidebarMemory["drafts"]>;
  readonly history: Signal<SidebarMemory["history"]>;
  /** The entry of the history that was recalled last. */
  #recalled = -1;

  constructor({ drafts, history }: SidebarMemory) {
    this.all = signal(drafts);
    this.history = signal(history);
  }

  of(key: string): Draft {
    return this.all.value[key] ?? EMPTY;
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

  /** The owner has accepted an edited message. What was added to it in the meantime joins the thread's own draft. */
  acceptedEdit(threadId: string, sent: Draft): void {
    const key = editKeyOf(threadId);
    batch(() => {
      const own = this.of(threadId);
      this.accepted(key, threadId, sent);
      const added = this.of(threadId);
      const text = [own.text, added.text].filter(Boolean).join("\n\n");
      this.edit(threadId, { ...own, text, attachments: [...own.attachments, ...added.attachments] });
    });
  }

  /** The text goes to the history, so that a slip of the finger loses nothing. */
  dropEdit(threadId: string): void {
    this.record(threadId, this.of(editKeyOf(threadId)));
    this.edit(editKeyOf(threadId), EMPTY);
  }

  record(key: string, { text, asCell }: Draft): void {
    if (text.trim() === "" || text.length > HISTORY.characters) return;
    const others = this.history.value.filter((entry) => entry.text !== text || entry.asCell !== asCell);
    let room = HISTORY.characters;
    const newestFirst = [...others, { key, text, asCell }].slice(-HISTORY.entries).reverse();
    this.history.value = newestFirst.filter((entry) => (room -= entry.text.length) >= 0).reverse();
  }

  /** Steps through the history, unless that would replace text that the person has written. Says whether it did. */
  recall(key: string, step: -1 | 1): boolean {
    const { text, asCell } = this.of(key);
    const texts = [...this.history.value.flatMap((entry) => (entry.asCell === asCell ? entry.text : [])), ""];
    const from = text === "" ? texts.length - 1 : this.#recalled;
    const next = texts[from + step];
    if (texts[from] !== text || next === undefined) return false;
    this.#recalled = from + step;
    this.edit(key, { text: next });
    return true;
  }

  forget(key: string): void {
    this.edit(key, EMPTY);
    this.edit(editKeyOf(key), EMPTY);
    this.history.value = this.history.value.filter((entry) => entry.key !== key);
  }
}
