import { count } from "../../base/text.ts";
import type { Message, ToolCall } from "../../models/model.ts";
import type { HistoryRecord, Told } from "../history-records.ts";
import { hasImage, limitImages } from "./images.ts";

const MAX_NOTES = 500;
const NO_RESULT = "No result was recorded: Code Mode stopped first. The call may or may not have had its effect.";

/** Wraps our notes to the model in tags. Quoted text cannot close a tag, and so cannot pose as the person. */
export function noticeOf(notes: readonly string[]): Message {
  const text = notes
    .map((note) => `<code_mode_notice>\n${note.replace(/<(?=\/?code_mode_notice)/gi, "&lt;")}\n</code_mode_notice>`)
    .join("\n");
  return { role: "user", content: [{ type: "text", text }], notice: true };
}

/** The messages that the model is sent. Every tool call in them has exactly one result, as providers demand. */
export class History {
  told: Told = {};
  readonly #messages: Message[] = [];
  #unanswered: ToolCall[] = [];
  #notes: { text: string; topic: string | undefined }[] = [];
  #droppedNotes = 0;

  get messages(): readonly Message[] {
    return this.#messages;
  }

  get hasNotes(): boolean {
    return this.#notes.length > 0;
  }

  /** Whether a note on this topic has yet to reach the model. */
  isWaiting(topic: string): boolean {
    return this.#notes.some((note) => note.topic === topic);
  }

  apply(record: HistoryRecord): void {
    switch (record.type) {
      case "message":
        return this.add(record.message);
      case "note":
        return this.note(record.text, record.topic);
      case "notesGiven":
        return this.giveNotes(record.aboutReply);
      case "told":
        this.told = { ...this.told, ...record.told };
        return;
      case "compacted":
        this.told = {};
        this.#messages.length = this.#unanswered.length = 0;
        for (const message of record.messages) this.add(message);
    }
  }

  add(message: Message): void {
    if (message.role === "tool") {
      const call = this.#unanswered.findIndex(({ id }) => id === message.callId);
      if (call < 0) return;
      this.#unanswered.splice(call, 1);
    } else {
      for (const { id, name } of this.#unanswered) {
        this.#messages.push({
          role: "tool",
          callId: id,
          name,
          content: [{ type: "text", text: NO_RESULT }],
          isError: true,
        });
      }
      this.#unanswered = message.role === "assistant" ? message.content.filter((part) => part.type === "toolCall") : [];
    }
    this.#messages.push(message);
    if (hasImage(message)) limitImages(this.#messages);
  }

  /** A note waits, because nothing may come between a call and its result. */
  note(text: string, topic?: string): void {
    if (topic) this.#notes = this.#notes.filter((note) => note.topic !== topic);
    if (this.#notes.push({ text, topic }) <= MAX_NOTES) return;
    this.#notes.shift();
    this.#droppedNotes++;
  }

  giveNotes(aboutReply?: true): void {
    if (this.#droppedNotes > 0) {
      const text = `Left out: ${count(this.#droppedNotes, "earlier notice")}. Files and cells may have changed.`;
      this.#notes.unshift({ text, topic: undefined });
      this.#droppedNotes = 0;
    }
    if (!this.hasNotes) return;
    const notice = noticeOf(this.#notes.splice(0).map(({ text }) => text));
    this.add({ ...notice, ...(aboutReply && { aboutReply }) });
  }
}
