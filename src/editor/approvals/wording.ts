import { type Action, type Approval, describeAction } from "../../protocol/approvals.ts";

export const LABELS = {
  accept: "Allow Once",
  acceptForSession: "Allow in Thread",
  decline: "Deny",
  review: "Review…",
};

export type Choice = keyof typeof LABELS;

interface Notification {
  text: string;
  choices: Choice[];
}

export const REMINDER: Notification = { text: "Code Mode is waiting for your approval.", choices: ["review"] };

const WISHES = { command: "run a command", read: "read a path", write: "write a file" };

/** Short, one line of printable ASCII with single spaces, and nothing that could become a link or an icon. */
function survivesNotification(text: string): boolean {
  return text.length <= 120 && /^[!-~]+( [!-~]+)*$/.test(text) && !/[[\]]|\$\(/.test(text);
}

/** A notification offers to allow only what it shows exactly. Anything else it sends to the dialog, unquoted. */
export function notificationFor(action: Action): Notification {
  const { question, subject, folder } = describeAction(action);
  const exact = action.kind === "command" ? [action.command, action.cwd] : [action.path];
  if (!exact.every(survivesNotification)) {
    return { text: `Code Mode asks to ${WISHES[action.kind]}. Review it to answer.`, choices: ["review", "decline"] };
  }
  // Curly quotes are not ASCII, so no subject can close its own.
  const place = folder === null ? "" : ` in “${folder}”`;
  return {
    text: `Code Mode: ${question} “${subject}”${place}`,
    choices: ["accept", "acceptForSession", "decline", "review"],
  };
}

/** The whole question. The subject comes last, so that nothing in it can pass for our own words. */
export function dialogFor({ action, reason, cellId }: Approval): { question: string; detail: string; fits: boolean } {
  const { question, subject, folder } = describeAction(action);
  const asker = cellId === null ? "Asked by the model." : `Asked by cell ${cellId}.`;
  const exact = folder === null ? `Path:\n${subject}` : `Folder:\n${folder}\n\nCommand:\n${subject}`;
  // A system dialog does not scroll, and none shows a tab for what it is.
  const fits = exact.length <= 800 && exact.split("\n").length <= 16 && !exact.includes("\t");
  return { question, detail: `${asker} ${reason}\n\n${exact}`, fits };
}
