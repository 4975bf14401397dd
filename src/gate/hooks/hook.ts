import { clip } from "../../base/text.ts";
import type { Matcher } from "./matcher.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PreCompact",
  "SubagentStart",
  "SubagentStop",
  "Stop",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** What hooks call a child agent that no file defines. */
export const GENERAL_AGENT = "general-purpose";

/** Whose names and inputs a script expects. Hooks in `CODE_MODE_HOME` get Claude Code's. */
export type Dialect = "claude" | "codex" | "copilot";

/** A file that may list hooks. */
export interface HookSource {
  file: string;
  dialect: Exclude<Dialect, "copilot">;
  /** The folder that its hooks start in. */
  project: string;
  /** `own` is `CODE_MODE_HOME`, and `user` is another product's folder in the person's home. */
  owner: "own" | "user" | "workspace";
  /** Set for the files of a product in whose settings `disableAllHooks` also covers its other files. */
  layer?: { product: "claude" | "copilot"; level: "user" | "local" | "project"; isSettings: boolean } | undefined;
}

/** One command, for one event. */
export interface Hook {
  /** The SHA-256 of all that the entry says. */
  fingerprint: string;
  source: HookSource;
  event: HookEvent;
  dialect: Dialect;
  matcher: Matcher;
  /** Claude Code's `if`, such as `Bash(git push *)`. */
  condition: string | undefined;
  command: string;
  /** The script that runs: `command`, after the assignments of its variables. */
  script: string;
  /** Set where the script is not for the system's usual shell. */
  shell: string | undefined;
  cwd: string;
  timeoutSeconds: number;
  /** Nothing waits for it, so it can only add context. */
  isAsync: boolean;
}

export const shortCommand = (command: string): string => clip(command.trim().replaceAll(/\s+/g, " "), 80);

/** Names a hook in a sentence, after "the" or "a". */
export function nameOf({ event, command }: Hook): string {
  return `${event} hook \`${shortCommand(command)}\``;
}

/** All that the person is asked to confirm. */
export function describeHook({ event, matcher, condition, script, cwd, source }: Hook): string {
  const when = [event, matcher.text && `for ${matcher.text}`, condition && `if ${condition}`];
  return `${[...when, cwd !== source.project && `in ${cwd}`].filter(Boolean).join(" ")}:\n${script}`;
}

/** People list one script in several entries. Gives a test that passes only its first run for each subject. */
export function firstRuns(): (hook: Hook, subject?: unknown) => boolean {
  const seen = new Set<string>();
  return ({ script, cwd }, subject) => seen.size < seen.add(JSON.stringify([script, cwd, subject])).size;
}
