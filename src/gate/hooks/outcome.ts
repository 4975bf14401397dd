// What a hook's exit code and output mean.
import * as z from "zod";
import { attempt, messageOf, parseInput } from "../../base/errors.ts";
import type { Hook, HookEvent } from "./hook.ts";
import type { Fields } from "./view.ts";

const BLOCKING_EXIT = 2;
/** A shell reports a signal as this plus the signal's number. */
const KILLED = 128;
/** A shell's codes for a program that it cannot find or run. */
const CANNOT_RUN = [126, 127];
const TAKES_PLAIN_CONTEXT: readonly HookEvent[] = ["SessionStart", "SubagentStart", "UserPromptSubmit"];
const CANNOT_BLOCK: readonly HookEvent[] = ["SessionStart", "SubagentStart"];
const COPILOT_PROGRESS = /^[ \t]*\{[ \t]*"type":[ \t]*"progress".*$/gm;

/** A hook's process, once it has ended by itself. */
export interface Exit {
  code: number;
  stdout: string;
  stderr: string;
  /** The sandbox was in its way. */
  wasHindered?: boolean;
}

/** Its texts are as the hook gave them, and not yet masked. */
export interface Outcome {
  /** Why the call, the message or the turn's end must not go ahead. */
  block?: string | undefined;
  /** Why the person must be asked. */
  ask?: string | undefined;
  rewritten?: Fields | undefined;
  /** For the model. */
  context?: string | undefined;
  /** For the person. */
  message?: string | undefined;
  /** Why all work must stop. */
  stop?: string | undefined;
  /** What went wrong, as the rest of a sentence that starts with the hook's name. */
  failure?: string | undefined;
  /** It failed in a way that leaves its verdict unknown. */
  isUnanswered?: boolean | undefined;
}

const Text = z.string().nullish();
const Arguments = z.record(z.string(), z.unknown()).nullish();
const oneOf = <Word extends string>(...words: Word[]): z.ZodType<Word | null | undefined> =>
  z.string().toLowerCase().pipe(z.enum(words)).nullish();
const Specific = z.object({
  permissionDecision: oneOf("allow", "deny", "ask", "defer"),
  permissionDecisionReason: Text,
  updatedInput: Arguments,
  additionalContext: Text,
  decision: oneOf("approve", "allow", "block"),
  reason: Text,
});
/** Copilot has at the top what the others have in `hookSpecificOutput`. */
const Output = Specific.extend({
  continue: z.boolean().nullish(),
  stopReason: Text,
  systemMessage: Text,
  modifiedArgs: Arguments,
  hookSpecificOutput: Specific.nullish(),
});

/** A program that the hook runs may print before it, so it is also looked for from the last line that opens one. */
function objectIn(stdout: string): object | undefined {
  const values = [stdout, stdout.slice(stdout.lastIndexOf("\n{") + 1)].map((text): unknown =>
    text.startsWith("{") ? attempt(() => JSON.parse(text)) : undefined,
  );
  return values.find((value) => value !== undefined) as object | undefined;
}

function outcomeOfJson(value: object): Outcome {
  const { hookSpecificOutput: specific, ...top } = parseInput(Output, value, "output");
  const said = <Key extends keyof z.infer<typeof Specific>>(key: Key): NonNullable<(typeof top)[Key]> | undefined =>
    (specific?.[key] as (typeof top)[Key]) ?? top[key] ?? undefined;
  const reason = said("permissionDecisionReason") ?? said("reason") ?? "";
  const decision = said("permissionDecision");
  return {
    block: decision === "deny" || said("decision") === "block" ? reason : undefined,
    ask: decision === "ask" ? reason : undefined,
    rewritten: said("updatedInput") ?? top.modifiedArgs ?? undefined,
    context: said("additionalContext"),
    message: top.systemMessage ?? undefined,
    stop: top.continue === false ? (top.stopReason ?? "") : undefined,
  };
}

function outcomeOfStdout({ event, dialect }: Hook, stdout: string): Outcome {
  const value = objectIn(stdout);
  const asContext = { context: TAKES_PLAIN_CONTEXT.includes(event) && dialect !== "copilot" ? stdout : undefined };
  try {
    // A hook that prints package.json for the model means it as text.
    if (value && !Object.keys(value).some((key) => key in Output.shape)) return stdout === "{}" ? {} : asContext;
    if (value) return outcomeOfJson(value);
  } catch (error) {
    return { failure: `gave an answer that cannot be used. ${messageOf(error)}`, isUnanswered: true };
  }
  if (asContext.context || !/^\{\s*"/.test(stdout)) return asContext;
  return { failure: "printed JSON that cannot be read.", isUnanswered: true };
}

export function outcomeOf(hook: Hook, { code, wasHindered = false, ...printed }: Exit): Outcome {
  const { event, dialect } = hook;
  const [stdout, stderr] = [printed.stdout.replace(COPILOT_PROGRESS, "").trim(), printed.stderr.trim()];
  const said = outcomeOfStdout(hook, stdout);
  const canBlock = !CANNOT_BLOCK.includes(event);
  if (code === 0) return canBlock ? said : { ...said, block: undefined };

  // Copilot denies a call on any failure, and blocks nothing else by an exit code.
  const deniesOnFailure = dialect === "copilot" && event === "PreToolUse";
  // The sandbox must not decide for a guard, as it would in plan mode for one that writes a log.
  const isSandboxFault = wasHindered && (deniesOnFailure || CANNOT_RUN.includes(code));
  const blocks = dialect === "copilot" ? deniesOnFailure && !isSandboxFault : code === BLOCKING_EXIT;
  const { message, stop } = said;
  const why = said.block || stderr || stdout || `It exited with code ${code}, and gave no reason.`;
  if (canBlock && (blocks || said.block !== undefined)) return { block: why, message, stop };
  const failure = `failed with exit code ${code}.${stderr || stdout ? `\n${stderr || stdout}` : ""}`;
  // The agent's commands share the sandbox, so one of them could have killed a guard.
  return { failure, message, stop, ask: said.ask, isUnanswered: code > KILLED || isSandboxFault };
}
