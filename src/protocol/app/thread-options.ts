import * as z from "zod";
import { ApprovalPolicy, ReasoningEffort, Reviewer, SandboxMode, type Settings, ToolMode } from "./settings.ts";

/** What one thread does differently from the user's settings. */
export const ThreadOptions = z
  .object({
    model: z.string().min(1).max(1000),
    reasoningEffort: ReasoningEffort,
    toolMode: ToolMode,
    "approvals.policy": ApprovalPolicy,
    "approvals.reviewer": Reviewer,
    sandbox: SandboxMode,
    /** Plan mode: the thread reads and proposes, and changes nothing. */
    plan: z.boolean(),
    /** More for the system prompt. */
    instructions: z.string().max(100_000),
    /** What `code-mode` last ran the thread with. Only its `--resume` reads this. */
    terminalModel: z.object({ model: z.string().max(1000), baseUrl: z.string().max(2000).optional() }),
  })
  .partial();
export type ThreadOptions = z.infer<typeof ThreadOptions>;

declare const OF_THREAD: unique symbol;

/**
 * The settings that one thread works under. The user's own settings lack its sandbox mode and plan mode, so the brand
 * keeps them from being passed in its place.
 */
export type ThreadSettings = Settings &
  Omit<ThreadOptions, keyof Settings> & {
    /** A read-only child agent, for which `plan` is set too. */
    readOnly?: boolean;
    readonly [OF_THREAD]: true;
  };

export function threadSettings(user: Settings, options: ThreadOptions): ThreadSettings {
  return { ...user, ...options } as ThreadSettings;
}
