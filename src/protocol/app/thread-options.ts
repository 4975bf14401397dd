import * as z from "zod";
import { ApprovalPolicy, Reviewer, SandboxMode, type Settings, ToolMode } from "./settings.ts";

/** What one thread does differently from the user's settings. */
export const ThreadOptions = z
  .object({
    model: z.string().min(1).max(1000),
    toolMode: ToolMode,
    "approvals.policy": ApprovalPolicy,
    "approvals.reviewer": Reviewer,
    sandbox: SandboxMode,
    /** Plan mode: the thread reads and proposes, and changes nothing. */
    plan: z.boolean(),
    /** More for the system prompt. */
    instructions: z.string().max(100_000),
  })
  .partial();
export type ThreadOptions = z.infer<typeof ThreadOptions>;

/** The settings that a thread works under. */
export type ThreadSettings = Settings & Pick<ThreadOptions, "plan" | "instructions">;
