import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useSidebar } from "./context.ts";
import { CommandButton, Icon, IconButton } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";

/** The key code of every key that an input method handles. Safari reports the confirming Enter only this way. */
const IME_KEY_CODE = 229;

function isSendKey(event: KeyboardEvent, asCell: boolean): boolean {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return false;
  return !asCell || event.ctrlKey || event.metaKey;
}

export function Composer(): VNode {
  const sidebar = useSidebar();
  const { text, asCell } = sidebar.draft.value;
  const thread = sidebar.thread.value;
  const turn = thread?.runningTurn.value;
  const refusal = sidebar.refusal.value;
  const { model } = sidebar.editor.value;

  const input = useRef<HTMLTextAreaElement>(null);
  const focusRequests = sidebar.focusRequests.value;
  useEffect(() => {
    if (document.hasFocus() || focusRequests > 0) input.current?.focus();
  }, [focusRequests]);
  useEffect(() => {
    // VS Code focuses the page as a whole when the view is opened from the keyboard.
    const focusInput = (): void => {
      if (document.activeElement === document.body && !document.body.matches(":hover")) input.current?.focus();
    };
    addEventListener("focus", focusInput);
    return () => removeEventListener("focus", focusInput);
  }, []);

  const send = (): void => {
    void sidebar.sendDraft();
    input.current?.focus();
  };
  const toggleMode = (): void => {
    sidebar.editDraft({ asCell: !asCell });
    input.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isSendKey(event, asCell)) return;
    event.preventDefault();
    send();
  };
  const sendKey = navigator.userAgent.includes("Mac") ? "⌘Enter" : "Ctrl+Enter";

  return (
    <footer>
      {refusal && (refusal.code !== "conflict" || turn) && <FailureBanner failure={refusal} urgent />}
      <div class="composer">
        <textarea
          ref={input}
          class={asCell ? "mono" : ""}
          aria-label={asCell ? "Cell source" : "Message"}
          placeholder={asCell ? `JavaScript. ${sendKey} runs it.` : "Ask for a change or an answer"}
          spellcheck={!asCell}
          value={text}
          onInput={(event) => sidebar.editDraft({ text: event.currentTarget.value })}
          onKeyDown={onKeyDown}
        />
        <div class="toolbar">
          <button type="button" class="flat" title="Write a cell by hand" aria-pressed={asCell} onClick={toggleMode}>
            <Icon name="code" />
            Cell
          </button>
          {!asCell && (
            <CommandButton command="codeMode.selectModel" look="flat model">
              <span class="unseen">Model: </span>
              <span class="ellipsis" title={model}>
                {model.split("/").at(-1) || "No model"}
              </span>
              <Icon name="chevron-down" />
            </CommandButton>
          )}
          <span class="grow" />
          {thread && turn && (
            <button
              type="button"
              class="secondary small"
              onClick={() =>
                sidebar.attempt(sidebar.client.request("turn/interrupt", { threadId: thread.id, turnId: turn.id }))
              }
            >
              <Icon name="stop-circle" />
              Stop
            </button>
          )}
          {(asCell || !turn) && (
            <IconButton
              icon={asCell ? "play" : "send"}
              label={asCell ? "Run cell" : "Send"}
              disabled={text.trim() === "" || sidebar.sending.value}
              onClick={send}
            />
          )}
        </div>
      </div>
    </footer>
  );
}
