import type * as vscode from "vscode";
import { revealHidden } from "../../../base/reveal.ts";
import type { ApprovalWording } from "../../../protocol/app/questions.ts";
import { MAX_ANSWER_LENGTH, type UserQuestion } from "../../../protocol/app/user-question.ts";
import { withoutIcons } from "../messages.ts";
import { createPicker } from "../quick-input.ts";

type Item = vscode.QuickPickItem & { answer: string };

const itemFor = (answer: string): Item => ({ label: withoutIcons(revealHidden(answer)), answer });

const MAX_TITLE_LENGTH = 160;

/** The question as a picker's title, unless it is too long for one. */
export function pickerTitleFor({ title, subjects }: ApprovalWording, { server }: UserQuestion): string | undefined {
  const { text, askedBy } = subjects[0] ?? {};
  const line = [server && title, text, askedBy && `(${askedBy})`].filter(Boolean).join(" ");
  return line.length <= MAX_TITLE_LENGTH && !line.includes("\n") ? line : undefined;
}

/** A picker of the options, where typed words are one more. Gives undefined if it is dismissed or withdrawn. */
export async function pickAnswer(
  title: string,
  { options, onlyOptions }: UserQuestion,
  withdrawn: AbortSignal,
): Promise<string | undefined> {
  if (withdrawn.aborted) return undefined;
  const picker = createPicker<Item>();
  const listed = options.map(itemFor);
  picker.title = title;
  picker.placeholder = onlyOptions ? "Choose one" : listed.length > 0 ? "Choose, or type an answer" : "Type an answer";
  picker.items = listed;
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const close = (): void => resolve(undefined);
  picker.onDidChangeValue((value) => {
    const typed = value.trim().slice(0, MAX_ANSWER_LENGTH);
    const isOwn = !onlyOptions && typed !== "" && !options.includes(typed);
    picker.items = isOwn
      ? [{ ...itemFor(typed), description: "your own answer", alwaysShow: true }, ...listed]
      : listed;
  });
  picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0].answer));
  picker.onDidHide(close);
  withdrawn.addEventListener("abort", close);
  picker.show();
  try {
    return await promise;
  } finally {
    withdrawn.removeEventListener("abort", close);
    picker.dispose();
  }
}
