import { stat } from "node:fs/promises";
import * as z from "zod";
import { CodeModeError, invalid, messageOf } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import { MAX_TIMER_MS } from "../../base/timers.ts";
import { sha256 } from "../../os/digest.ts";
import { cannot } from "../../os/file-errors.ts";
import { confirmUnmoved } from "../../os/paths.ts";
import { IS_WINDOWS } from "../../os/windows.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { patchInCommand, patchRequest } from "../edits/apply-patch.ts";
import { planEdits } from "../edits/plan.ts";
import { commands } from "../limits.ts";
import { locate } from "../paths.ts";
import type { CommandEffects } from "../planned-call.ts";
import type { ThreadTool } from "../tool.ts";
import { CommandResult, formatResult, instantResult, namesStream } from "./result.ts";
import { showWithStdin, withVariables } from "./script.ts";
import type { ShellSessions } from "./sessions.ts";
import { findShell, shellCommand } from "./shells.ts";

/** What the system lets one argument hold, less what we add to it. */
const MAX_COMMAND_BYTES = IS_WINDOWS ? 30_000 : 130_000;
const MAX_STDIN_LENGTH = 16_000_000;
const MIN_YIELD_MS = 250;
/** A command on a terminal is probably waiting for input. */
const TERMINAL_YIELD_MS = 10_000;

const Input = toolArguments({
  cmd: SystemText.regex(/\S/, "Must not be blank"),
  workdir: SystemText.optional(),
  stdin: z.string().optional(),
  // Some providers cannot be told of a map, hence the list.
  env: z
    .union([z.record(z.string(), z.union([SystemText, z.number(), z.boolean()])), z.array(SystemText.includes("="))], {
      error: 'Must be like { NAME: "value" } or ["NAME=value"], with no NUL',
    })
    .optional()
    .describe("NAME=value. A cell may pass an object."),
  shell: z
    .string()
    .optional()
    .describe(IS_WINDOWS ? "pwsh or powershell." : "bash, sh or zsh."),
  login: z.boolean().optional().describe("Load the user's profile first."),
  tty: z.boolean().optional().describe("For a command that needs input."),
  yield_time_ms: z.int().min(0).optional().describe("For a server: return after this long, and leave it running."),
  timeout_ms: z.int().min(1).max(MAX_TIMER_MS).optional(),
  max_output_tokens: z.int().min(0).optional(),
  sandbox_permissions: z
    .enum(["use_default", "require_escalated"])
    .optional()
    .describe("Asks to leave the sandbox. Only after it was in the way."),
  justification: z.string().max(2000).optional().describe("Why, in a sentence for the user."),
  prefix_rule: z.array(z.string()).max(100).optional().describe("The first words that the user could always allow."),
});

async function requireFolder(path: string): Promise<void> {
  if ((await stat(path).catch(cannot("run in", path))).isDirectory()) return;
  throw new CodeModeError("invalid_input", `workdir must be a folder, and ${path} is not.`);
}

function splitAssignment(assignment: string): [string, string] {
  const at = assignment.indexOf("=");
  return [assignment.slice(0, at), assignment.slice(at + 1)];
}

/** A patch that is given as `stdin` counts as the here-document that `apply_patch` usually has. */
function withPatchOnStdin({ cmd, stdin }: z.infer<typeof Input>): string {
  return stdin?.includes("*** Begin Patch") ? `${cmd.trimEnd()} <<'EOF'\n${stdin.trimEnd()}\nEOF` : cmd;
}

/** The script that runs: `cmd`, after the assignments of `env`. */
function scriptOf({ cmd, env = {}, stdin, tty }: z.infer<typeof Input>): string {
  const variables = Array.isArray(env) ? env.map(splitAssignment) : Object.entries(env);
  const [badName] = variables.find(([name]) => !/^[A-Za-z_]\w*$/.test(name)) ?? [];
  if (badName !== undefined)
    throw invalid(`env cannot set ${JSON.stringify(badName)}: a name has letters, digits and _, and no digit first.`);
  if (stdin !== undefined && tty)
    throw invalid("stdin cannot be used with tty. Type into a terminal with write_stdin.");
  if (stdin !== undefined && stdin.length > MAX_STDIN_LENGTH) {
    const message = `stdin is over the limit of ${MAX_STDIN_LENGTH} characters. Write it to a file, and read that with <.`;
    throw new CodeModeError("limit_exceeded", message);
  }
  const script = withVariables(cmd, variables);
  if (Buffer.byteLength(script) <= MAX_COMMAND_BYTES) return script;
  const what = script === cmd ? "cmd" : "cmd with env";
  const message = `${what} is over the limit of ${MAX_COMMAND_BYTES} bytes. Write it to a file, and run that.`;
  throw new CodeModeError("limit_exceeded", message);
}

export const execCommand: ThreadTool<{ sessions: ShellSessions; mask: Mask }, z.infer<typeof Input>, CommandResult> = {
  name: "exec_command",
  description:
    `Runs a ${IS_WINDOWS ? "PowerShell" : "shell"} command and waits for its end, however long. ` +
    "A non-zero exit is a result, not an error. With yield_time_ms or tty it may return a session_id for write_stdin instead.",
  input: Input,
  output: CommandResult,
  open: ({ sessions, mask }) => ({
    async plan(input, context) {
      const { cwd: folder, settings, origin, source } = context;
      // A pipe for each stream loses their exact order, so only a cell that uses them apart gets that.
      const readsStreams = origin.cellId !== null && namesStream(source ?? "");
      const inline = patchInCommand(withPatchOnStdin(input));
      if (inline) {
        const base = locate({ ...context, cwd: locate(context, input.workdir || ".") }, inline.folder);
        const patch = patchRequest(inline.patch, base === folder ? "" : base);
        return planEdits(
          { ...patch, result: (changes) => instantResult(patch.result(changes).summary, readsStreams) },
          context,
        );
      }
      const { stdin, login = false, tty = false, justification } = input;
      const script = scriptOf(input);
      const shell = findShell(input.shell);
      const cwd = locate(context, input.workdir || ".");
      await requireFolder(cwd);
      const passed = settings["commands.passEnvironment"];
      const shown = stdin === undefined ? script : showWithStdin(script, stdin, mask);
      const command = {
        ...shellCommand(script, { shell, cwd, login, tty, stdin, splitsStreams: readsStreams, passed }),
        text: shown,
        timeoutMs: input.timeout_ms,
      };
      const yieldMs = Math.max(MIN_YIELD_MS, input.yield_time_ms ?? (tty ? TERMINAL_YIELD_MS : Infinity));

      async function execute(effects: CommandEffects, signal: AbortSignal): Promise<CommandResult> {
        confirmUnmoved(cwd);
        const session = await sessions.start(command, origin, effects, signal).catch(cannot("start a shell in", cwd));
        try {
          const options = { ms: yieldMs, maxTokens: input.max_output_tokens, waitEnded: effects.waitEnded };
          return await session.collect(options, signal);
        } finally {
          if (signal.aborted) await session.stop(messageOf(signal.reason));
          else sessions.release(session);
        }
      }
      return {
        kind: "command",
        action: {
          kind: "command",
          command: shown,
          cwd,
          unconfined: input.sandbox_permissions === "require_escalated",
          justification,
          ...(stdin !== undefined && { stdinHash: sha256(stdin) }),
        },
        subject: shown,
        shell: { argv: command.argv, stdin, suggestedPrefix: input.prefix_rule },
        run(effects, signal) {
          const { callerGone } = effects;
          return sessions.slots.run(() => commands.run(() => execute(effects, signal), callerGone), callerGone);
        },
      };
    },
    async dispose(why) {
      await sessions.stop(() => true, why);
    },
  }),
  format: formatResult,
};
