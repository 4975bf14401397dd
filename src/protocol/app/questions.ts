// How an approval is worded, once for the notification, the dialog, the card and the terminal.

import { attempt } from "../../base/errors.ts";
import { revealHidden } from "../../base/reveal.ts";
import { count as countOf } from "../../base/text.ts";
import type { Access } from "./access.ts";
import { nameAgents } from "./agents.ts";
import type { Action, Approval, Decision } from "./approvals.ts";
import type { FileChange } from "./changes.ts";
import type { UserQuestion } from "./user-question.ts";

/** One thing that a question is about. All of it is safe to show as it is. */
export interface Subject {
  /** The exact command, path, host or input. */
  text: string;
  /** Where or for what, such as the folder. */
  context: { label: "in" | "for" | "into"; text: string } | null;
  /** Why the model says that it needs this. */
  justification: string | null;
  /** For a file that is to be written: what would change in it. */
  diff: string | null;
}

export interface ApprovalWording {
  title: string;
  /** Equal subjects are listed once, with their number, and with the agents that ask if any do. */
  subjects: (Subject & { times: number; askedBy: string | null })[];
  reason: string;
  always: string[];
  /** The ways to say yes, the narrowest first. */
  accepts: Decision[];
  labels: Record<Decision, string>;
  /** Whether declining stops the call, so that the person can give the model a reason. */
  takesReason: boolean;
}

export const DECISION_LABELS: Record<Decision, string> = {
  accept: "Allow Once",
  acceptForCell: "Allow for This Cell",
  acceptForSession: "Allow in Thread",
  acceptAlways: "Always Allow",
  decline: "Deny",
  cancel: "Stop",
};

/** For the questions whose no denies no call. */
const OWN_LABELS: Partial<Record<Action["kind"], Record<Decision, string>>> = {
  save: { ...DECISION_LABELS, accept: "Save and Run", decline: "Run Without Saving" },
  keep: { ...DECISION_LABELS, accept: "Keep", decline: "Set Aside" },
  hook: { ...DECISION_LABELS, accept: "Confirm", decline: "Leave Out" },
  spend: { ...DECISION_LABELS, accept: "Continue", decline: "End Turn" },
  question: { ...DECISION_LABELS, accept: "Answer", decline: "Skip" },
};

/** The question, if this is one that is answered in words. */
export function userQuestionIn({ calls: [first] }: Approval): UserQuestion | undefined {
  return first?.action.kind === "question" ? first.action : undefined;
}

/** As in "2 approvals", or with the other noun where nothing is to be allowed. */
export function countWaiting(approvals: readonly Approval[], noun: "question" | "answer" = "answer"): string {
  return countOf(approvals.length, approvals.length > 0 && approvals.every(userQuestionIn) ? noun : "approval");
}

export function describeAccess(access: Access): { title: string; text: string } {
  switch (access.type) {
    case "network":
      return { title: "Connect to this host?", text: access.host };
    case "registry": {
      const hosts = access.hosts === 1 ? "host" : `${access.hosts} hosts`;
      return {
        title: "Download packages?",
        text: `${access.manager}'s registry: the first ${hosts} that this command reaches`,
      };
    }
    case "port":
      return { title: "Connect to this local port?", text: `localhost:${access.port}` };
    case "read":
      return { title: "Let commands read this path?", text: access.path };
    case "folder":
      return { title: "Write in this folder?", text: access.path };
    case "git":
      return { title: "Write in this git folder?", text: access.path };
    case "gitSettings":
      return { title: "Change this repository's settings or hooks?", text: access.path };
  }
}

const ACCESS_VERBS: Record<Access["type"], string> = {
  network: "connect to",
  registry: "connect to",
  port: "connect to",
  read: "read",
  folder: "write in",
  git: "write in",
  gitSettings: "change the settings and hooks in",
};

function titleOf(action: Action, count: number): string {
  const these = (noun: string): string => (count === 1 ? `this ${noun}` : `these ${count} ${noun}s`);
  switch (action.kind) {
    case "command":
      return `Run ${these("command")}${action.unconfined ? " with no sandbox" : ""}?`;
    case "input":
      return `Type ${these("input")}?`;
    case "access":
      return count === 1 ? describeAccess(action.access).title : `Give the sandbox ${these("grant")}?`;
    case "tool":
      return `Make ${these("call")} to ${revealHidden(action.server)}?`;
    case "read":
      return `Read ${these("path")}?`;
    case "write":
      return `Write ${these("file")}?`;
    case "save":
      return `Save ${these("file")} before a command runs?`;
    case "keep":
      return `Keep ${these("protected name")}?`;
    case "hook":
      return `Run ${these("hook")} from now on${action.unconfined ? ", with no sandbox" : ""}?`;
    case "spend":
      return "Spend more on this turn?";
    case "question":
      return action.server ? `The MCP server ${revealHidden(action.server)} asks:` : "The model asks:";
  }
}

function diffOf({ kind, diff, partial }: FileChange): string {
  const moved =
    kind.type === "update" && kind.move_path !== null ? [`(moved to ${kind.move_path.replaceAll("\n", "\\n")})`] : [];
  const lines = [
    ...(kind.type === "delete" ? ["(deleted)"] : moved),
    ...(diff ? [diff.replaceAll("\r\n", "\n").replace(/\n$/, "")] : []),
    ...(partial ? ["(not all of the change is shown)"] : []),
  ];
  return revealHidden(lines.join("\n"));
}

/** A call that fits a notification stays in one line. A longer one has a line for each field. */
function callText(tool: string, input: string): string {
  const line = `${tool} ${input}`;
  if (line.length <= 120) return line;
  // A truncated input is no longer JSON. Masking can make two keys the same, and parsing would then hide one of them.
  const value: unknown = attempt(() => JSON.parse(input));
  return JSON.stringify(value) === input ? `${tool} ${JSON.stringify(value, undefined, 2)}` : line;
}

/** `isOneOfMany`: the title cannot say what is asked for each. */
function subjectsOf(action: Action, isOneOfMany: boolean): Subject | Subject[] {
  const subject = (text: string, label?: "in" | "for" | "into", context = "", justification?: string): Subject => ({
    text: revealHidden(text),
    context: label ? { label, text: revealHidden(context) } : null,
    justification: justification ? revealHidden(justification.replaceAll(/\s+/g, " ")) : null,
    diff: null,
  });
  switch (action.kind) {
    case "command":
      return subject(action.command, "in", action.cwd, action.justification);
    case "input":
      return subject(action.text, "into", action.command);
    case "access": {
      const { text } = describeAccess(action.access);
      return subject(isOneOfMany ? `${ACCESS_VERBS[action.access.type]} ${text}` : text, "for", action.command);
    }
    case "tool":
      return subject(callText(action.tool, action.input));
    case "read":
      return subject(action.path);
    case "save":
      return action.paths.map((path) => subject(path));
    case "keep":
      return { ...subject(action.path), diff: revealHidden(action.preview) || null };
    case "hook":
      return subject(action.command, "in", action.source);
    case "spend":
      return subject(`Up to ${action.amount} more`);
    case "question":
      return subject(action.question);
    case "write": {
      const diffs = new Map(action.changes?.map((change) => [change.path, diffOf(change)]));
      return action.paths.map((path) => ({ ...subject(path), diff: diffs.get(path) || null }));
    }
  }
}

function acceptsOf({ calls, always, coversCell }: Approval): Decision[] {
  const [first] = calls;
  if (first && OWN_LABELS[first.action.kind]) return ["accept"];
  const permanent: Decision[] = always.length > 0 ? ["acceptAlways"] : [];
  // Allowing a host or a folder for one command would only bring the question back with the next.
  if (calls.some(({ action }) => action.kind === "access" && action.access.type !== "gitSettings"))
    return ["acceptForSession", ...permanent];
  return ["accept", ...(coversCell ? (["acceptForCell"] as const) : []), "acceptForSession", ...permanent];
}

/** Code Mode itself asks it, about the budget or about hooks. */
export function belongsToNoCall({ calls: [first] }: Approval): boolean {
  return first?.action.kind === "spend" || first?.action.kind === "hook";
}

export function describeApproval(approval: Approval): ApprovalWording {
  const { calls, reason, always } = approval;
  const first = calls[0]?.action as Action;
  const subjects = calls.flatMap(({ action, agent }) =>
    [subjectsOf(action, calls.length > 1)].flat().map((subject) => ({ subject, agent })),
  );
  const groups = Map.groupBy(subjects, ({ subject }) => JSON.stringify(subject));
  return {
    title: titleOf(first, subjects.length),
    subjects: Array.from(groups.values(), (same) => {
      const labels = new Map(same.flatMap(({ agent }) => (agent ? [[agent.id, agent.label]] : [])));
      const askedBy = labels.size > 0 ? nameAgents([...labels.values()]) : null;
      return { ...(same[0]?.subject as Subject), times: same.length, askedBy };
    }),
    reason: revealHidden(reason),
    always: always.map(revealHidden),
    accepts: acceptsOf(approval),
    labels: OWN_LABELS[first.kind] ?? DECISION_LABELS,
    takesReason: !OWN_LABELS[first.kind],
  };
}

/** The question as plain text. Quoted lines start with a bar, so that none can pass for part of the prompt. */
export function questionText({ subjects, reason, always }: ApprovalWording): string {
  const quote = (text: string): string => text.replaceAll(/^/gm, "│ ");
  const blocks = subjects.map(({ text, context, justification, diff, times, askedBy }, index) => {
    const repeatsNext = context !== null && context.text === subjects[index + 1]?.context?.text;
    return [
      quote(text),
      ...(times > 1 ? [`${times} times`] : []),
      ...(diff ? ["The change:", quote(diff)] : []),
      ...(context && !repeatsNext ? [context.label, quote(context.text)] : []),
      ...(askedBy ? [`Asked by ${askedBy}`] : []),
      ...(justification ? ["The model says:", quote(justification)] : []),
    ].join("\n");
  });
  const alwaysCovers = always.length > 0 ? [`Always Allow covers:\n${quote(always.join("\n"))}`] : [];
  return [reason.replaceAll("\n", " "), ...blocks, ...alwaysCovers].join("\n\n");
}

/** Instructions for the model that end a denial. The sidebar removes them, since the person has no use for them. */
export const ADVICE = {
  denied: "Do not try another way round.",
  refusedByGuardian: "Do not try another way round; tell the user, who can allow it.",
  unreviewed: "This is no verdict on its safety. Tell the user, who can allow it.",
};

export function withoutAdvice(text: string): string {
  return Object.values(ADVICE).reduce((rest, advice) => rest.replaceAll(` ${advice}`, ""), text);
}
