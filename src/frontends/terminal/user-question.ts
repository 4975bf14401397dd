import { revealHidden } from "../../base/reveal.ts";
import { MAX_ANSWER_LENGTH, type UserQuestion } from "../../protocol/app/user-question.ts";
import { printLines, readAnswer } from "./console.ts";

/** The option or the words that the person gives, or undefined if they skip the question. */
export async function readReply(
  { options, onlyOptions }: UserQuestion,
  withdrawn: AbortSignal,
): Promise<string | undefined> {
  // Among options such as 1, 2 and 4, a typed 3 is an answer of its own, and not the third option.
  const mark = options.some((option) => /^\s*\d/.test(option)) ? "#" : "";
  const keys = options.map((_, at) => `${mark}${at + 1}`);
  const menu = options.map((option, at) => `[${keys[at]}] ${revealHidden(option).replaceAll("\n", " ")}\n`);
  const how = onlyOptions ? "Choose one" : options.length > 0 ? "Choose one, or type an answer" : "Type an answer";
  printLines(`${menu.join("")}${how}. An empty line skips the question.`);
  for (;;) {
    const typed = await readAnswer(withdrawn);
    if (!typed) return undefined;
    const named = options.find((option) => option.toLowerCase() === typed.toLowerCase());
    const chosen = options[keys.indexOf(typed)] ?? (options.includes(typed) ? typed : named);
    if (chosen !== undefined || !onlyOptions) return chosen ?? typed.slice(0, MAX_ANSWER_LENGTH);
    printLines(`Type one of ${keys.join(", ")}.`);
  }
}
