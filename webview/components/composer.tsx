import type { RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Attachment } from "../../src/protocol/app/attachments.ts";
import { distinctLabels } from "../state/attachment-labels.ts";
import { hasContent } from "../state/drafts.ts";
import { chooseModel } from "../state/option-choices.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";
import { EditBar } from "./edit-bar.tsx";
import { EffortPicker } from "./effort-picker.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { MessageInput } from "./message-input.tsx";
import { ThreadSettings } from "./thread-settings.tsx";

type Input = RefObject<HTMLTextAreaElement | null>;

function useFocus(input: Input): void {
  const focusRequests = useSidebar().focusRequests.value;
  const handled = useRef(focusRequests);
  useLayoutEffect(() => {
    if (document.hasFocus() || focusRequests > handled.current) input.current?.focus();
    handled.current = focusRequests;
  }, [input, focusRequests]);
  useEffect(() => {
    // VS Code focuses the page as a whole when the view is opened from the keyboard.
    const focusInput = (): void => {
      if (document.activeElement === document.body && !document.body.matches(":hover")) input.current?.focus();
    };
    addEventListener("focus", focusInput);
    return () => removeEventListener("focus", focusInput);
  }, [input]);
}

export function Composer(): VNode {
  const { refusal, draft, thread } = useSidebar();
  const { editing } = draft.value;
  const input = useRef<HTMLTextAreaElement>(null);
  useFocus(input);
  return (
    <footer>
      {refusal.value && <FailureBanner failure={refusal.value} urgent />}
      <div class="composer">
        {editing && thread.value && <EditBar thread={thread.value} editing={editing} />}
        {!draft.value.asCell && <DraftAttachments />}
        <MessageInput input={input} />
        <Toolbar input={input} />
      </div>
      <ThreadSettings />
    </footer>
  );
}

function Toggle(props: { icon: string; label: string; title: string; on: boolean; onClick(): void }): VNode {
  const { icon, label, title, on } = props;
  return (
    <button
      type="button"
      class="flat"
      aria-label={label}
      title={title}
      aria-pressed={on}
      onClick={() => props.onClick()}
    >
      <Icon name={icon} />
      <span class={on ? "" : "when-roomy"}>{label}</span>
    </button>
  );
}

function Toolbar({ input }: { input: Input }): VNode {
  const sidebar = useSidebar();
  const { text, asCell, editing } = sidebar.draft.value;
  const { model, plan = false } = sidebar.inEffect.value;
  const thread = sidebar.thread.value;
  const turn = thread?.readOnly.value ? undefined : thread?.runningTurn.value;
  const isEmpty = !hasContent(sidebar.draft.value);

  const thenFocusInput = (action: () => unknown) => (): void => {
    action();
    input.current?.focus();
  };
  const startMention = (): void => {
    const element = input.current;
    if (!element) return;
    const { selectionEnd: caret } = element;
    element.focus();
    element.setRangeText(/\S/.test(text[caret - 1] ?? "") ? " @" : "@", caret, caret, "end");
    element.dispatchEvent(new Event("input"));
  };
  const togglePlan = (): void => sidebar.attempt(sidebar.configure({ ...sidebar.options.value, plan: !plan }));
  const stop = (): void => {
    if (thread && turn)
      sidebar.attempt(sidebar.client.request("turn/interrupt", { threadId: thread.id, turnId: turn.id }));
  };

  return (
    <div class="toolbar">
      {asCell ? (
        <IconButton
          icon="go-to-file"
          label="Open Scratch Cell"
          onClick={() => sidebar.post({ type: "command", command: "codeMode.openScratchCell" })}
        />
      ) : (
        <IconButton icon="mention" label="Attach a file, a symbol or the problems" onClick={startMention} />
      )}
      {!editing && (
        <Toggle
          icon="code"
          label="Cell"
          title="Write a cell by hand"
          on={asCell}
          onClick={thenFocusInput(() => sidebar.editDraft({ asCell: !asCell }))}
        />
      )}
      <Toggle
        icon="checklist"
        label="Plan"
        title="Plan mode: the thread reads and proposes, and changes nothing"
        on={plan}
        onClick={thenFocusInput(togglePlan)}
      />
      {!asCell && (
        <button type="button" class="flat picker" title={model} onClick={() => sidebar.attempt(chooseModel(sidebar))}>
          <span class="sr-only">Model: </span>
          <span class="ellipsis">{model.split("/").at(-1) || "No model"}</span>
          <Icon name="chevron-down" />
        </button>
      )}
      {!asCell && model && <EffortPicker />}
      <span class="grow" />
      {turn && (
        <button
          type="button"
          class="secondary small"
          aria-label="Stop"
          title="Stop the turn"
          onClick={thenFocusInput(stop)}
        >
          <Icon name="stop-circle" />
          <span class={isEmpty ? "" : "when-roomy"}>Stop</span>
        </button>
      )}
      {(asCell || !turn || !isEmpty) && (
        <IconButton
          icon={asCell ? "play" : "send"}
          label={asCell ? "Run cell" : turn && !editing?.turnId ? "Steer" : "Send"}
          disabled={isEmpty || sidebar.sending.value}
          onClick={thenFocusInput(() => sidebar.sendDraft())}
        />
      )}
    </div>
  );
}

const ICONS: Record<Attachment["kind"], string> = {
  file: "file",
  symbol: "symbol-method",
  excerpt: "selection",
  problems: "warning",
  image: "file-media",
};

/** The draft's attachments. The editor's selection is suggested, and is sent only if the person adds it. */
function DraftAttachments(): VNode | null {
  const sidebar = useSidebar();
  const { attachments } = sidebar.draft.value;
  const selection = sidebar.selection.value;
  const offered = attachments.some(({ label }) => label === selection) ? null : selection;
  if (attachments.length === 0 && !offered) return null;

  const labels = distinctLabels(attachments);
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
            <Icon name={ICONS[attachment.kind]} />
          )}
          <span class="ellipsis">{labels[index]}</span>
          {attachment.kind === "file" && attachment.note && <span class="note">{attachment.note}</span>}
          <IconButton icon="close" label={`Remove ${labels[index]}`} onClick={() => remove(attachment)} />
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
