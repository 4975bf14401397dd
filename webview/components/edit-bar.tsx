import type { VNode } from "preact";
import type { MessageEdit } from "../../src/protocol/app/sidebar.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { mayHaveChanges } from "../state/take-back.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";

const PARTS = {
  conversation: { label: "Conversation", title: "This message and all after it move to a thread of their own" },
  files: { label: "Files", title: "Undo every change since this message, kept or not" },
};

/** Heads the composer while it holds an earlier message or cell, and says what sending that takes back. */
export function EditBar({ thread, editing }: { thread: OpenThread; editing: MessageEdit }): VNode {
  const sidebar = useSidebar();
  const title = sidebar.draft.value.asCell ? "Editing a cell" : "Editing a message";
  const parts = mayHaveChanges(thread) ? (["conversation", "files"] as const) : (["conversation"] as const);
  const stops =
    (thread.isWorking.value && parts.some((part) => editing[part])) ||
    (editing.conversation && thread.processes.value.length > 0);
  return (
    <div class="edit-bar" role="group" aria-label={title}>
      <div class="title">
        <Icon name="edit" />
        <span class="ellipsis grow">{title}</span>
        <IconButton
          icon="close"
          label="Cancel Editing"
          disabled={sidebar.sending.value}
          onClick={() => sidebar.cancelEditing()}
        />
      </div>
      {editing.turnId !== null && (
        <div class="facts">
          <span>Take back:</span>
          {parts.map((part) => (
            <label key={part} title={PARTS[part].title}>
              <input
                type="checkbox"
                checked={editing[part]}
                disabled={sidebar.sending.value}
                onChange={() => sidebar.editDraft({ editing: { ...editing, [part]: !editing[part] } })}
              />
              {PARTS[part].label}
            </label>
          ))}
          {stops && <span>Sending stops what is running.</span>}
        </div>
      )}
    </div>
  );
}
