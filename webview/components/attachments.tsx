import type { VNode } from "preact";
import type { Attachment } from "../../src/protocol/app/attachments.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";

const ICONS: Record<Attachment["kind"], string> = {
  file: "file",
  excerpt: "selection",
  problems: "warning",
  image: "file-media",
};

/** What goes with the message. The editor's selection is offered, and goes only once it is added. */
export function DraftAttachments(): VNode | null {
  const sidebar = useSidebar();
  const { attachments } = sidebar.draft.value;
  const selection = sidebar.selection.value;
  const offered = attachments.some(({ label }) => label === selection) ? null : selection;
  if (attachments.length === 0 && !offered) return null;

  const remove = (attachment: Attachment): void => {
    sidebar.detach(attachment);
    sidebar.focusRequests.value++;
  };
  const addSelection = (): void => {
    sidebar.attach(sidebar.link.ask("takeSelection", {}).then((attachment) => [attachment]));
    sidebar.focusRequests.value++;
  };
  return (
    <ul class="draft-attachments" aria-label="Attachments">
      {attachments.map((attachment, index) => (
        <li key={index} title={"path" in attachment ? attachment.path : attachment.label}>
          {attachment.kind === "image" && attachment.thumbnail ? (
            <img src={attachment.thumbnail} alt="" />
          ) : (
            <Icon name={attachment.kind === "file" && attachment.lines ? "symbol-method" : ICONS[attachment.kind]} />
          )}
          <span class="ellipsis">{attachment.label}</span>
          <IconButton icon="close" label={`Remove ${attachment.label}`} onClick={() => remove(attachment)} />
        </li>
      ))}
      {offered && (
        <li class="offered">
          <button type="button" aria-label={`Attach ${offered}`} title="Attach the selection" onClick={addSelection}>
            <Icon name="add" />
            <span class="ellipsis">{offered}</span>
          </button>
        </li>
      )}
    </ul>
  );
}
