import { stat } from "node:fs/promises";
import * as z from "zod";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import { confirmUnmoved, resolvePath } from "../../os/paths.ts";
import { IS_WINDOWS } from "../../os/windows.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { patchInCommand, patchRequest } from "../edits/apply-patch.ts";
import { planEdits } from "../edits/plan.ts";
import { commands } from "../limits.ts";
import type { CommandEffects } from "../planned-call.ts";
import type { ThreadTool } from "../tool.ts";
import { CommandResult, formatResult, instantResult } from "./result.ts";
import type { ShellSessions } from "./sessions.ts";
import { findShell, shellCommand } from "./shells.ts";

/** What the system lets one argument hold, less what we add to it. */
const MAX_COMMAND_BYTES = IS_WINDOWS ? 30_000 : 130_000;
const MIN_YIELD_MS = 250;
/** A command on a terminal is probably waiting for input. */
const TERMINAL_YIELD_MS = 10_000;

const Input = toolArguments({
  cmd: SystemText.regex(/\S/, "Must not be blank"),
  workdir: SystemText.optional().describe("Default: the working folder."),
  shell: z
    .string()
    .optional()
    .describe(IS_WINDOWS ? "pwsh or powershell." : "bash (default), sh or zsh."),
  login: z.boolean().optional().describe("Load the user's profile first. Default: false."),
  tty: z.boolean().optional().describe("Use a terminal, for a command that needs input."),
  yield_time_ms: z.int().min(0).optional().describe("For a server: return after this long, and leave it running."),
  max_output_tokens: z.int().min(0).optional().describe("Keep only the output's start and end."),
  sandbox_permissions: z
    .enum(["use_default", "require_escalated"])
    .optional()
    .describe(
      "require_escalated asks the user to run it outside the sandbox. Use it only after the sandbox was in the way.",
    ),
  justification: z.string().max(2000).optional().describe("With require_escalated: why, in a sentence for the user."),
  prefix_rule: z.array(z.string()).max(100).optional().describe("The first words that the user could always allow."),
});

async function requireFolder(path: string): Promise<void> {
  if ((await stat(path).catch(cannot("run in", path))).isDirectory()) return;
  throw new CodeModeError("invalid_input", `workdir must be a folder, and ${path} is not.`);
}

export const execCommand: ThreadTool<{ sessions: ShellSessions }, z.infer<typeof Input>, CommandResult> = {
  name: "exec_command",
  description:
    `Runs a ${IS_WINDOWS ? "PowerShell" : "shell"} command and waits for its end, however long. ` +
    "A non-zero exit is a result, not an error. With yield_time_ms or tty it may return a session_id for write_stdin instead.",
  input: Input,
  output: CommandResult,
  open: ({ sessions }) => ({
    async plan(input, context) {
      const { cwd: folder, settings, origin } = context;
      const inline = patchInCommand(input.cmd);
      if (inline) {
        const base = resolvePath(resolvePath(folder, input.workdir || "."), inline.folder);
        const patch = patchRequest(inline.patch, base === folder ? "" : base);
        return planEdits({ ...patch, result: (changes) => instantResult(patch.result(changes).summary) }, context);
      }
      const { cmd, login = false, tty = false, justification } = input;
      if (Buffer.byteLength(cmd) > MAX_COMMAND_BYTES) {
        const message = `cmd is over the limit of ${MAX_COMMAND_BYTES} bytes. Write it to a file, and run that.`;
        throw new CodeModeError("limit_exceeded", message);
      }
      const shell = findShell(input.shell);
      const cwd = resolvePath(folder, input.workdir || ".");
      await requireFolder(cwd);
      const command = shellCommand(cmd, { shell, cwd, login, tty, passed: settings["commands.passEnvironment"] });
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
          command: cmd,
          cwd,
          unconfined: input.sandbox_permissions === "require_escalated",
          justification,
        },
        subject: cmd,
        shell: { argv: command.argv, suggestedPrefix: input.prefix_rule },
        run: (effects, signal) =>
          sessions.slots.run(() => commands.run(() => execute(effects, signal), signal), signal),
      };
    },
    dispose: (why) => sessions.stop(() => true, why),
  }),
  format: formatResult,
};
