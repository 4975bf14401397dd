import type { Action, Approval, Decision } from "../../../protocol/app/approvals.ts";
import {
  type ApprovalWording,
  belongsToNoCall,
  describeApproval,
  questionText,
  userQuestionIn,
} from "../../../protocol/app/questions.ts";
import type { UserQuestion } from "../../../protocol/app/user-question.ts";

/** `explain`: deny, with a reason that the person types. */
export type Choice = Decision | "review" | "explain";

/** The choices to offer, in order, with their labels. */
export type Buttons = { choice: Choice; title: string }[];

function buttonsFor(choices: readonly Choice[], { labels }: ApprovalWording): Buttons {
  const titles = { ...labels, review: "Review…", explain: "Deny with Reason…" };
  return choices.map((choice) => ({ choice, title: titles[choice] }));
}

export interface Notification {
  text: string;
  buttons: Buttons;
}

const REQUEST_PHRASES: Record<Action["kind"], [one: string, many: string]> = {
  command: ["run a command", "run # commands"],
  input: ["type into a running command", "type # inputs into running commands"],
  access: ["reach past the sandbox", "reach past the sandbox # times"],
  tool: ["call a tool", "make # tool calls"],
  read: ["read a path", "read # paths"],
  write: ["write a file", "write # files"],
  save: ["save a file before a command runs", "save # files before a command runs"],
  keep: ["keep a protected name that appeared", "keep # protected names that appeared"],
  hook: ["run a hook", "run # hooks"],
  question: ["have an answer", "have an answer"],
  spend: ["spend more", "spend more"],
};

/** Enough for an install: its registry and its caches. */
const MAX_QUOTED_GRANTS = 3;

/** Short, one line of printable ASCII with single spaces, and nothing that could become a link or an icon. */
function fitsNotification(text: string): boolean {
  return text.length <= 120 && /^[!-~]+( [!-~]+)*$/.test(text) && !/[[\]]|\$\(|\\u\{/.test(text);
}

/** An answer is typed or picked, so the notification only leads to the picker. */
function invitationFor({ title, subjects: [subject] }: ApprovalWording, { server }: UserQuestion): Notification {
  const quoted = [server ? title : "", `“${subject?.text}”`].join(" ").trim();
  const fits = subject && [title, subject.text].every(fitsNotification);
  return {
    text: fits ? `Code Mode: ${quoted}` : "Code Mode has a question for you.",
    buttons: [
      { choice: "review", title: "Answer…" },
      { choice: "decline", title: "Skip" },
    ],
  };
}

/** A notification offers to allow only what it can quote exactly. For anything else it offers the dialog. */
export function notificationFor(approval: Approval): Notification {
  const wording = describeApproval(approval);
  const question = userQuestionIn(approval);
  if (question) return invitationFor(wording, question);
  const { title, subjects, accepts } = wording;
  const [subject] = subjects;
  const [first] = approval.calls;
  const count = subjects.reduce((sum, { times }) => sum + times, 0);
  const { kind = "command" } = first?.action ?? {};
  // A sandbox grant is the same whichever command needs it, so a command that does not fit can be left out.
  const context = kind === "access" && !fitsNotification(subject?.context?.text ?? "") ? null : subject?.context;
  const isOneCommand = kind === "access" && approval.calls.every(({ itemId }) => itemId === first?.itemId);
  const texts = subjects.map(({ text }) => text);
  if (
    !subject ||
    count > (isOneCommand ? MAX_QUOTED_GRANTS : 1) ||
    ![title, ...texts, context?.text ?? "-"].every(fitsNotification)
  ) {
    const phrase = REQUEST_PHRASES[kind][count > 1 ? 1 : 0].replace("#", String(count));
    return {
      text: `Code Mode asks to ${phrase}. Review it to answer.`,
      buttons: buttonsFor(["review", "decline"], wording),
    };
  }
  // A subject is ASCII, so it cannot contain the curly quote that closes it.
  const place = context ? ` ${context.label} “${context.text}”` : "";
  const label = first?.agent?.label;
  const asker = label === undefined ? "" : ` for ${fitsNotification(label) ? `the agent “${label}”` : "an agent"}`;
  // An "always" rule covers more than this one command, and only the dialog shows how much.
  const offered = kind === "access" ? accepts : accepts.filter((decision) => decision !== "acceptAlways");
  // A fifth link would not fit the line.
  const fitting = offered.includes("acceptForCell") ? offered.slice(0, 2) : offered;
  return {
    text: `Code Mode: ${title} ${texts.map((text) => `“${text}”`).join(", ")}${place}${asker}`,
    buttons: buttonsFor([...fitting, "decline", "review"], wording),
  };
}

export interface Dialog {
  title: string;
  detail: string;
  buttons: Buttons;
}

/** Whether a system dialog can show the text. Such a dialog does not scroll, and draws a tab as spaces. */
export function fitsDialog(detail: string): boolean {
  return detail.length <= 1100 && detail.split("\n").length <= 20 && !detail.includes("\t");
}

export function dialogFor(approval: Approval): Dialog {
  const wording = describeApproval(approval);
  const asker = approval.cellId === null ? "Asked by the model." : `Asked by cell ${approval.cellId}.`;
  const namesItsAsker = belongsToNoCall(approval) || approval.calls.every(({ agent }) => agent);
  const detail = namesItsAsker ? questionText(wording) : `${asker} ${questionText(wording)}`;
  const refusals: Choice[] = wording.takesReason ? ["decline", "explain", "cancel"] : ["decline", "cancel"];
  return { title: wording.title, detail, buttons: buttonsFor([...wording.accepts, ...refusals], wording) };
}
