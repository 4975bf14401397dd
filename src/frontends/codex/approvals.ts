// Translates our approvals into the requests that Codex's clients answer.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { revealHidden } from "../../base/reveal.ts";
import type { Action, Approval, Decision } from "../../protocol/app/approvals.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import { describeApproval } from "../../protocol/app/questions.ts";
import { commandLine, scriptLine } from "./items.ts";

const PlainDecision = z.enum(["accept", "acceptForSession", "decline", "cancel"]);
const Answer = z.object({ decision: z.unknown() });

export interface ApprovalRequest {
  method: string;
  params: object;
  /** The answer that means "always", where that is on offer. */
  always?: object | undefined;
  /** The diffs to show in the edit's item, since Codex's request for an edit has no field for them. */
  changes?: FileChange[];
}

/** Undefined for anything but a decision that the request allows. */
export function decisionOf(answer: unknown, { always }: ApprovalRequest): Decision | undefined {
  const decision = Answer.safeParse(answer).data?.decision;
  return always && isDeepStrictEqual(decision, always) ? "acceptAlways" : PlainDecision.safeParse(decision).data;
}

/** Clients title every request "run this command?" and join its lines, so the reason starts with the real question. */
function reasonFor(approval: Approval, kind: Action["kind"], threadCwd: string): string {
  const { title, subjects, reason, accepts } = describeApproval(approval);
  const details = subjects.flatMap(({ text, context, justification, askedBy }) => [
    kind === "access" &&
      `${text} (a yes opens it for ${accepts.includes("accept") ? "this command" : "the rest of the thread"}).`,
    kind === "input" && `It goes into: ${context?.text}.`,
    kind === "command" && context?.text !== threadCwd && `It runs in ${context?.text}.`,
    kind === "save" && "A no runs the command without saving.",
    askedBy && `Asked by ${askedBy}.`,
    justification && `The model says: ${JSON.stringify(justification)}`,
  ]);
  const [first, ...rest] = new Set(details.filter(Boolean));
  return (kind === "access" ? [title, first, ...rest, reason] : [title, reason, first, ...rest])
    .filter(Boolean)
    .join(" ")
    .replaceAll("\n", " ");
}

function shownAsCommand(action: Exclude<Action, { kind: "write" }>): object {
  const words = (...each: string[]): string => commandLine(each.map(revealHidden));
  switch (action.kind) {
    case "command":
      return { command: scriptLine(revealHidden(action.command)), cwd: action.cwd };
    case "access":
    case "hook":
      return { command: scriptLine(revealHidden(action.command)) };
    case "input":
      return { kind: "writeStdin", command: words("write_stdin", action.text) };
    case "read":
      return { command: words("read", action.path) };
    case "save":
      return { command: words("save", ...action.paths) };
    case "keep":
      return { command: words("keep", action.path) };
    case "spend":
      return { command: words("spend", action.amount) };
    case "question":
      return { command: words("ask_user", action.question) };
    case "tool":
      return { command: words(action.tool, action.input) };
  }
}

function editRequest({ paths, changes }: Extract<Action, { kind: "write" }>, reason: string): ApprovalRequest {
  const unknown = { kind: { type: "update", move_path: null }, diff: "", partial: true, added: 0, removed: 0 } as const;
  const shown = (changes ?? paths.map((path) => ({ path, ...unknown }))).map((change) => ({
    ...change,
    path: revealHidden(change.path),
    diff: revealHidden(change.diff.replaceAll("\r\n", "\n")),
  }));
  const caveat = shown.some(({ partial }) => partial) ? " Not all of the change is shown." : "";
  return { method: "item/fileChange/requestApproval", params: { reason: reason + caveat }, changes: shown };
}

/** `approval` holds what one item asks for: one action, or the sandbox grants that one command needs. */
export function toApprovalRequest(approval: Approval, threadCwd: string): ApprovalRequest {
  const { action, prefix } = approval.calls[0] as Approval["calls"][number];
  const reason = reasonFor(approval, action.kind, threadCwd);
  if (action.kind === "write") return editRequest(action, reason);

  const access = action.kind === "access" && approval.calls.length === 1 ? action.access : undefined;
  const target =
    access?.type === "network"
      ? { host: access.host, protocol: access.protocol === "socks5_tcp" ? "socks5Tcp" : access.protocol }
      : access?.type === "port"
        ? { host: `localhost:${access.port}`, protocol: "socks5Tcp" }
        : undefined;
  const hostRule = target && { host: target.host, action: "allow" };
  const amendment = prefix
    ? { acceptWithExecpolicyAmendment: { execpolicy_amendment: prefix } }
    : hostRule && { applyNetworkPolicyAmendment: { network_policy_amendment: hostRule } };
  const always = approval.always.length > 0 ? amendment : undefined;
  const accepts = describeApproval(approval).accepts.flatMap((decision) =>
    decision === "acceptAlways" ? (always ?? []) : decision === "acceptForCell" ? [] : decision,
  );
  const params = {
    ...shownAsCommand(action),
    reason,
    // One command can be asked about several times.
    approvalId: action.kind === "command" ? null : approval.requestId,
    networkApprovalContext: target,
    proposedExecpolicyAmendment: always && prefix,
    proposedNetworkPolicyAmendments: always && hostRule && [hostRule],
    availableDecisions: [
      ...accepts.toSorted((a, b) => Number(a === always) - Number(b === always)),
      "decline",
      "cancel",
    ],
  };
  return { method: "item/commandExecution/requestApproval", params, always };
}
