import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { clip } from "../../src/base/text.ts";
import { parseAttachment } from "../../src/protocol/app/attachments.ts";
import type { Item } from "../../src/protocol/app/items.ts";
import { textOf, type UserContent } from "../../src/protocol/content.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { TurnActions } from "./changes.tsx";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";

/** A longer message, such as a pasted log, shows its start. An editor shows all of it. */
const MAX_SHOWN = 5000;

const STEERING = {
  queued: { icon: "watch", words: "Queued for the model's next step" },
  applied: { icon: "check", words: "Given to the model mid-turn" },
  returned: { icon: "reply", words: "Not sent: the turn ended first" },
};

const attachmentOf = (piece: UserContent): ReturnType<typeof parseAttachment> =>
  piece.type === "text" ? parseAttachment(piece.text) : undefined;

interface UserMessageProps {
  thread: OpenThread;
  message: Extract<Item, { type: "userMessage" }>;
  turnId: TurnId | null;
}

export function UserMessage({ thread, message: { id, content, steering }, turnId }: UserMessageProps): VNode {
  const sidebar = useSidebar();
  // Computed, so that a keystroke in the composer redraws no message.
  const editedTurn = useComputed(() => sidebar.draft.value.editing?.turnId);
  const isEdited = !steering && turnId !== null && editedTurn.value === turnId;
  const timeline = thread.timeline.value;
  const typed = textOf(content.filter((piece) => !attachmentOf(piece)));
  const attachments = content.flatMap((piece) => attachmentOf(piece) ?? []);
  if (typed.length > MAX_SHOWN) attachments.unshift({ label: "The whole message", body: typed });
  const sendAgain = (): void =>
    sidebar.attempt(sidebar.client.request("turn/start", { threadId: thread.id, input: timeline.unsentFrom(id) }));
  return (
    <div class="sent">
      <article
        class={`user ${steering ?? ""} ${isEdited ? "edited" : ""}`}
        aria-label={thread.isAgent ? "Its task" : "You"}
        tabIndex={0}
      >
        {clip(typed, MAX_SHOWN)}
        {content.map((piece) => piece.type === "image" && <img src={piece.url} alt="Attached by you" />)}
      </article>
      {attachments.length > 0 && (
        <div class="actions" role="group" aria-label="Sent with it">
          {attachments.map(({ label, body }, index) => (
            <button
              key={index}
              type="button"
              class="tag"
              title={`Open what was sent: ${label}`}
              onClick={() => sidebar.post({ type: "openText", text: body, language: "plaintext" })}
            >
              <Icon name="file" />
              <span class="ellipsis">{label}</span>
            </button>
          ))}
        </div>
      )}
      {steering && (
        <div class="facts">
          <span>
            <Icon name={STEERING[steering].icon} /> {STEERING[steering].words}
          </span>
          {steering === "returned" && (
            <>
              <button type="button" class="link" onClick={() => sidebar.putBack(thread, content)}>
                Put Back in Composer
              </button>
              {turnId === timeline.lastTurnId.value && (
                <button type="button" class="link" onClick={sendAgain}>
                  Send Again
                </button>
              )}
            </>
          )}
        </div>
      )}
      {turnId && !steering && !thread.isAgent && (
        <TurnActions thread={thread} turnId={turnId}>
          <IconButton
            icon="edit"
            label="Edit and Send Again"
            onClick={() => sidebar.attempt(sidebar.startEditing(thread, turnId, content))}
          />
        </TurnActions>
      )}
    </div>
  );
}
