import type { RefObject, VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Suggestion } from "../../src/protocol/app/editor-requests.ts";
import { keepPastedImage } from "../pasted-image.ts";
import { mentionAt, Mentions } from "../state/mentions.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { useSlashMenu } from "./slash-menu.tsx";
import { SuggestionList } from "./suggestion-list.tsx";

/** The key code of every key that an input method handles. Safari reports the confirming Enter only this way. */
const IME_KEY_CODE = 229;
const RUN_KEY = navigator.userAgent.includes("Mac") ? "⌘Enter" : "Ctrl+Enter";
const STEPS: Record<string, -1 | 1> = { ArrowUp: -1, ArrowDown: 1 };

function usePlaceholder(): string {
  const { draft, thread, inEffect } = useSidebar();
  const access = thread.value?.access.value;
  if (access === "archived") return "Unarchive to go on";
  // While the other window is idle, sending takes the thread over.
  if (access === "following" && thread.value?.isWorking.value) return "Take over to write here";
  if (draft.value.asCell) return `JavaScript (${RUN_KEY})`;
  if (draft.value.editing) return "Write the message anew";
  if (thread.value?.runningTurn.value) return "Steer the running turn";
  return inEffect.value.plan ? "Ask for a plan" : "Ask, @ to attach, / for more";
}

/** The text of the draft, with `@` and `/` suggestions, the history and pasted images. */
export function MessageInput({ input }: { input: RefObject<HTMLTextAreaElement | null> }): VNode {
  const sidebar = useSidebar();
  const { text, asCell, editing } = sidebar.draft.value;
  const { draftKey } = sidebar;
  const mentions = useMemo(() => new Mentions(sidebar.link), [sidebar]);
  useEffect(() => mentions.search(null), [mentions, draftKey, asCell]);
  const slash = useSlashMenu(input);
  const suggesting = mentions.suggestions.value.length > 0;

  const mention = (): ReturnType<typeof mentionAt> =>
    input.current && !asCell ? mentionAt(input.current.value, input.current.selectionEnd) : null;
  const onInput = (): void => {
    sidebar.editDraft({ text: input.current?.value ?? "" });
    mentions.search(mention()?.query ?? null);
    slash.update();
  };
  const followCaret = (): void => {
    slash.followCaret();
    if (mentions.query.value !== null) mentions.search(mention()?.query ?? null);
  };
  const accept = ({ attachment }: Suggestion): void => {
    const [element, typed] = [input.current, mention()];
    if (!element || !typed) return;
    element.setRangeText(`@${attachment.label} `, typed.start, element.selectionEnd, "end");
    onInput();
    sidebar.attach([attachment]);
  };
  /** Waits for the search first: a fast typist presses Enter before the suggestions for the last letters arrive. */
  const acceptActive = async (key: "Tab" | "Enter"): Promise<void> => {
    if (mentions.searching.value) await mentions.settled;
    const suggestions = mentions.suggestions.value;
    const suggestion = suggestions[mentions.active.value] ?? (key === "Tab" && suggestions[0]);
    if (suggestion) return accept(suggestion);
    mentions.search(null);
    if (key === "Enter") await sidebar.sendDraft();
  };

  /** Returns whether it handled the key. */
  const handle = (
    { key, shiftKey, altKey, ctrlKey, metaKey }: KeyboardEvent,
    element: HTMLTextAreaElement,
  ): boolean => {
    const step = ctrlKey || metaKey || altKey ? undefined : STEPS[key];
    const open = mentions.query.value !== null;
    if (shiftKey) return false;
    if (slash.handle(key, step)) return true;
    if (key === "Escape" && open) mentions.search(null);
    else if (key === "Escape" && editing) sidebar.cancelEditing();
    else if (key === "Tab" && suggesting) void acceptActive(key);
    else if (key === "Enter" && open) void acceptActive(key);
    else if (key === "Enter" && (!asCell || ctrlKey || metaKey)) void sidebar.sendDraft();
    else if (step && suggesting) mentions.move(step);
    else if (!step) return false;
    else {
      const beyond = step < 0 ? text.slice(0, element.selectionStart) : text.slice(element.selectionEnd);
      return !beyond.includes("\n") && sidebar.drafts.recall(draftKey, step);
    }
    return true;
  };
  const onPaste = (event: ClipboardEvent): void => {
    const images = [...(event.clipboardData?.files ?? [])].filter(({ type }) => type.startsWith("image/"));
    // A spreadsheet or a word processor copies both the text and a picture of it. Then only the text is pasted.
    if (asCell || images.length === 0 || event.clipboardData?.types.includes("text/rtf")) return;
    event.preventDefault();
    sidebar.attach(Promise.all(images.map((file) => keepPastedImage(sidebar.link, file))));
  };

  return (
    <>
      {mentions.query.value !== null && <MentionList mentions={mentions} accept={accept} />}
      {slash.view}
      <textarea
        ref={input}
        class={asCell ? "mono" : ""}
        aria-label={asCell ? "Cell source" : "Message"}
        aria-autocomplete={asCell ? undefined : "list"}
        aria-controls={suggesting ? "mentions" : undefined}
        aria-activedescendant={mentions.active.value >= 0 ? `mention-${mentions.active.value}` : undefined}
        {...slash.aria}
        placeholder={usePlaceholder()}
        spellcheck={!asCell}
        value={text}
        onInput={onInput}
        onKeyDown={(event) => {
          if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
          if (handle(event, event.currentTarget)) event.preventDefault();
        }}
        onKeyUp={followCaret}
        onClick={followCaret}
        onBlur={() => {
          mentions.search(null);
          slash.close();
        }}
        onPaste={onPaste}
      />
    </>
  );
}

function MentionList({ mentions, accept }: { mentions: Mentions; accept: (suggestion: Suggestion) => void }): VNode {
  const [suggestions, active] = [mentions.suggestions.value, mentions.active.value];
  if (suggestions.length === 0) {
    return (
      <p class="mentions empty" role="status">
        {mentions.searching.value || mentions.awaitingSymbols.value
          ? "Searching…"
          : "No file or symbol matches. Try fewer letters."}
      </p>
    );
  }
  return (
    <SuggestionList
      kind="mention"
      label="Suggestions"
      class="mentions"
      items={suggestions}
      active={active}
      accept={accept}
    >
      {({ icon, attachment, detail }) => (
        <>
          <Icon name={icon} />
          <span class="ellipsis">{attachment.label}</span>
          <span class="aside ellipsis grow">{detail}</span>
        </>
      )}
    </SuggestionList>
  );
}
