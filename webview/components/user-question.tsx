import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { revealHidden } from "../../src/base/reveal.ts";
import { MAX_ANSWER_LENGTH, type UserQuestion } from "../../src/protocol/app/user-question.ts";
import type { RequestId } from "../../src/protocol/ids.ts";

/** The answer that is being typed. It is kept here because a card leaves the page as it scrolls. */
let draft: { requestId: RequestId; text: string } | undefined;

interface ReplyProps {
  requestId: RequestId;
  question: UserQuestion;
  onAnswer: (answer: string) => void;
}

/** The ways to answer a question: a button for each option, and a box for anything else. */
export function Reply({ requestId, question: { options, onlyOptions }, onAnswer }: ReplyProps): VNode {
  const typed = useSignal(draft?.requestId === requestId ? draft.text : "");
  const words = typed.value.trim();
  const send = (): void => (words ? onAnswer(words) : undefined);
  return (
    <>
      {options.map((option) => (
        <button key={option} type="button" class="secondary small option" onClick={() => onAnswer(option)}>
          {revealHidden(option)}
        </button>
      ))}
      {!onlyOptions && (
        <div class="own-answer">
          <input
            type="text"
            aria-label="Your answer"
            placeholder={options.length > 0 ? "Or type an answer" : "Type an answer"}
            maxLength={MAX_ANSWER_LENGTH}
            value={typed.value}
            onInput={({ currentTarget }) => (draft = { requestId, text: (typed.value = currentTarget.value) })}
            onKeyDown={({ key, isComposing }) => key === "Enter" && !isComposing && send()}
          />
          <button type="button" class="primary small" disabled={words === ""} onClick={send}>
            Answer
          </button>
        </div>
      )}
    </>
  );
}
