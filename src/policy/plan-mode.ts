import type { Proposal, Ruling } from "./policy.ts";
import { refuse, type Verdict } from "./verdict.ts";

export const PLANNING: Verdict = refuse(
  "The thread is in plan mode, which changes nothing. Describe the change; the user can then turn plan mode off.",
);

export const READ_ONLY_AGENT: Verdict = refuse("You are a read-only agent. Describe the change in your answer.");

/** Whether plan mode lets an action go on to its usual ruling. No rule, grant or answer overrides a no. */
export function onlyReads({ action, readOnly = false }: Ruling, { permission, fetching = false }: Proposal): boolean {
  switch (action.kind) {
    case "read":
      return true;
    case "write":
      return false;
    // The sandbox is read-only.
    case "command":
      return !action.unconfined || readOnly;
    // The session may be older than plan mode, and able to write.
    case "input":
      return readOnly;
    // A command that reaches a server can change what is there.
    case "access":
      return fetching || action.access.type === "read";
    case "tool":
      return permission?.readOnly === true;
  }
}
