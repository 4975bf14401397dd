import type { RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { chooseModel } from "../state/option-choices.ts";
import { DraftAttachments } from "./attachments.tsx";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { MessageInput } from "./message-input.tsx";
import { ThreadSettings } from "./thread-settings.tsx";

type Input = RefObject<HTMLTextAreaElement | null>;

function useFocus(input: Input): void {
  const focusRequests = useSidebar().focusRequests.value;
  const served = useRef(focusRequests);
  useLayoutEffect(() => {
    if (document.hasFocus() || focusRequests > served.current) input.current?.focus();
    served.current = focusRequests;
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
  const { refusal, draft } = useSidebar();
  const input = useRef<HTMLTextAreaElement>(null);
  useFocus(input);
  return (
    <footer>
      {refusal.value && <FailureBanner failure={refusal.value} urgent />}
      <div class="composer">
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
  const { text, asCell } = sidebar.draft.value;
  const { model, plan = false } = sidebar.inEffect.value;
  const thread = sidebar.thread.value;
  const turn = thread?.readOnly.value ? undefined : thread?.runningTurn.value;
  const isEmpty = text.trim() === "";

  const thenWrite = (action: () => unknown) => (): void => {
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
      <Toggle
        icon="code"
        label="Cell"
        title="Write a cell by hand"
        on={asCell}
        onClick={thenWrite(() => sidebar.editDraft({ asCell: !asCell }))}
      />
      <Toggle
        icon="checklist"
        label="Plan"
        title="Plan mode: the thread reads and proposes, and changes nothing"
        on={plan}
        onClick={thenWrite(togglePlan)}
      />
      {!asCell && (
        <button type="button" class="flat picker" title={model} onClick={() => sidebar.attempt(chooseModel(sidebar))}>
          <span class="unseen">Model: </span>
          <span class="ellipsis">{model.split("/").at(-1) || "No model"}</span>
          <Icon name="chevron-down" />
        </button>
      )}
      <span class="grow" />
      {turn && (
        <button type="button" class="secondary small" aria-label="Stop" title="Stop the turn" onClick={thenWrite(stop)}>
          <Icon name="stop-circle" />
          <span class={isEmpty ? "" : "when-roomy"}>Stop</span>
        </button>
      )}
      {(asCell || !turn || !isEmpty) && (
        <IconButton
          icon={asCell ? "play" : "send"}
          label={asCell ? "Run cell" : turn ? "Steer" : "Send"}
          disabled={isEmpty || sidebar.sending.value}
          onClick={thenWrite(() => sidebar.sendDraft())}
        />
      )}
    </div>
  );
}
