import * as z from "zod";
import type { Failure } from "../../base/errors.ts";
import { revealHidden } from "../../base/reveal.ts";
import { clip, count, listSome } from "../../base/text.ts";
import { ThreadId } from "../ids.ts";
import { Usage } from "./usage.ts";

/** A child agent. Its `id` opens its transcript, as a thread that can only be read. */
export const AgentRef = z.object({ id: ThreadId, label: z.string() });
export type AgentRef = z.infer<typeof AgentRef>;

/** As in "the agent “a.ts”" and "40 agents: “a.ts”, “b.ts”, “c.ts” and 37 more". It is safe to show as it is. */
export function nameAgents(labels: readonly string[]): string {
  const names = listSome(
    labels.map((label) => `“${revealHidden(clip(label, 80))}”`),
    3,
  );
  return labels.length === 1 ? `the agent ${names}` : `${count(labels.length, "agent")}: ${names}`;
}

/** What the item of a call to `agent` says of its child. */
export const AgentRow = AgentRef.extend({
  /** How far it got. It has no transcript while `queued`. For `reused`, `id` is the agent that did the work. */
  phase: z.enum(["queued", "running", "asking", "reused"]),
  /** Its latest call, in a line. */
  lastAction: z.string().optional(),
  /** Why its request is held up, while it is. */
  delay: z.string().optional(),
  /** With that of its own agents. */
  usage: Usage,
});
export type AgentRow = z.infer<typeof AgentRow>;

export type AgentState = AgentRow["phase"] | "completed" | "failed" | "stopped";

interface CallOutcome {
  status: "inProgress" | "completed" | "failed" | "declined";
  error: Failure | null;
}

/** The call's status decides, so whatever ends the call, such as recovery after a crash, also ends the row. */
export function agentState({ status, error }: CallOutcome, { phase }: AgentRow): AgentState {
  if (status === "inProgress") return phase;
  if (status === "completed") return phase === "reused" ? phase : status;
  return error?.code === "cancelled" || error?.code === "outcome_unknown" ? "stopped" : "failed";
}
