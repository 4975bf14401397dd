import * as z from "zod";
import { confinementWarning, RUN_CONFINED, RUN_UNCONFINED } from "./workspace-code.ts";

/** What the person has said about a hook. */
export const HookChoice = z.enum(["sandbox", "unconfined", "off"]);
export type HookChoice = z.infer<typeof HookChoice>;

export const HookStatus = z.object({
  /** A hash of its entry and its file's name. */
  id: z.string(),
  /** The file that lists it. */
  source: z.string(),
  /** Its event and the start of its command, in one line. */
  name: z.string(),
  /** When it runs, and then its script, from the second line on. */
  text: z.string(),
  /** Null until the person has confirmed it. */
  choice: HookChoice.nullable(),
  /** Why it belongs in the sandbox, as a clause. Null if it has nothing to do with the workspace. */
  whyConfined: z.string().nullable(),
  /** It is the person's own, so a choice holds in every workspace. */
  isEverywhere: z.boolean(),
});
export type HookStatus = z.infer<typeof HookStatus>;

const HookListing = z.object({
  hooks: z.array(HookStatus),
  /** `isFault`: for a mistake, and not for a feature of another product. */
  skipped: z.array(z.object({ source: z.string(), name: z.string(), why: z.string(), isFault: z.boolean() })),
});
export type HookListing = z.infer<typeof HookListing>;

export const HOOK_METHODS = {
  /** The hooks that a thread in `cwd` has, and the entries that were skipped. */
  "hook/list": { params: z.object({ cwd: z.string() }), result: HookListing },
  /** Says how a hook runs, from each thread's next turn on. Show the person `hookWarning` before `unconfined`. */
  "hook/choose": { params: z.object({ cwd: z.string(), id: z.string(), choice: HookChoice }), result: z.object({}) },
};

export const HOOK_CHOICES: Record<HookChoice, string> = {
  sandbox: RUN_CONFINED,
  unconfined: RUN_UNCONFINED,
  off: "Turn Off",
};

export function hookState({ choice }: HookStatus): string {
  if (choice === null) return "not confirmed";
  return { sandbox: "runs in the sandbox", unconfined: "runs with no sandbox", off: "turned off" }[choice];
}

/** What the person must read before they let a hook out of the sandbox. */
export function hookWarning({ whyConfined, isEverywhere }: HookStatus): string {
  const warning = whyConfined ? confinementWarning(whyConfined) : `"${RUN_UNCONFINED}" gives it all of your rights.`;
  return isEverywhere ? `${warning} Your answer holds in every workspace.` : warning;
}

/** Where the person can change their mind. */
export const REVIEW_HOOKS = 'run "code-mode hooks", or "Code Mode: Review Hooks" in the editor';
