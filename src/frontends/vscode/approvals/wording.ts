import type { Action, Approval, Decision } from "../../../protocol/app/approvals.ts";
import { DECISION_LABELS, describeApproval, questionText } from "../../../protocol/app/questions.ts";

/** `explain`: deny, with a reason that the person types. */
export type Choice = Decision | "review" | "explain";

export const LABELS: Record<Choice, string> = { ...DECISION_LABELS, review: "Review…", explain: "Deny with Reason…" };

interface Notification {
  text: string;
  choices: Choice[];
}

export const REMINDER: Notification = { text: "Code Mode is waiting for your approval.", choices: ["review"] };

const WISHES: Record<Action["kind"], [one: string, many: string]> = {
  command: ["run a command", "run # commands"],
  input: ["type into a running command", "type # inputs into running commands"],
  access: ["reach past the sandbox", "reach past the sandbox # times"],
  tool: ["call a tool", "make # tool calls"],
  read: ["read a path", "read # paths"],
  write: ["write a file", "write # files"],
};

/** Short, one line of printable ASCII with single spaces, and nothing that could become a link or an icon. */
function survivesNotification(text: string): boolean {
  return text.length <= 120 && /^[!-~]+( [!-~]+)*$/.test(text) && !/[[\]]|\$\(|\\u\{/.test(text);
}

/** A notification offers to allow only what it shows exactly. Anything else it sends to the dialog, unquoted. */
export function notificationFor(approval: Approval): Notification {
  const { title, subjects, accepts } = describeApproval(approval);
  const [subject] = subjects;
  const [first] = approval.calls;
  const count = subjects.reduce((sum, { times }) => sum + times, 0);
  const { kind = "command" } = first?.action ?? {};
  // An opening is what it is whichever command needs it, so the command may be left to the dialog.
  const context = kind === "access" && !survivesNotification(subject?.context?.text ?? "") ? null : subject?.context;
  if (!subject || count > 1 || ![subject.text, context?.text ?? "-"].every(survivesNotification)) {
    const wish = WISHES[kind][count > 1 ? 1 : 0].replace("#", String(count));
    return { text: `Code Mode asks to ${wish}. Review it to answer.`, choices: ["review", "decline"] };
  }
  // Curly quotes are not ASCII, so no subject can close its own.
  const place = context ? ` ${context.label} “${context.text}”` : "";
  // A rule for a command reaches further than the command, and only the dialog shows how far.
  const offered = kind === "access" ? accepts : accepts.filter((decision) => decision !== "acceptAlways");
  // A fifth button would cut every label short.
  const fitting = offered.includes("acceptForCell") ? offered.slice(0, 2) : offered;
  return { text: `Code Mode: ${title} “${subject.text}”${place}`, choices: [...fitting, "decline", "review"] };
}

export interface Dialog {
  title: string;
  detail: string;
  choices: Choice[];
}

/** Whether a system dialog can show it: one does not scroll, and none shows a tab for what it is. */
export function fitsDialog(detail: string): boolean {
  return detail.length <= 1100 && detail.split("\n").length <= 20 && !detail.includes("\t");
}

export function dialogFor(approval: Approval): Dialog {
  const question = describeApproval(approval);
  const asker = approval.cellId === null ? "Asked by the model." : `Asked by cell ${approval.cellId}.`;
  const detail = `${asker} ${questionText(question)}`;
  return { title: question.title, detail, choices: [...question.accepts, "decline", "explain", "cancel"] };
}
