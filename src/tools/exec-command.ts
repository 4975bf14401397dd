import { randomBytes } from "node:crypto";
import { stat } from "node:fs/promises";
import * as z from "zod";
import { CodeModeError } from "../protocol/errors.ts";
import { SystemText, toolArguments } from "./arguments.ts";
import { cannot } from "./file-errors.ts";
import { commands } from "./limits.ts";
import { confirmUnmoved, resolvePath } from "./paths.ts";
import type { Launch } from "./shell/launcher.ts";
import { CapturedOutput, LiveOutput } from "./shell/output.ts";
import { plainLauncher } from "./shell/plain-launcher.ts";
import { commandEnvironment, findShell, IS_WINDOWS, shellArguments } from "./shell/shells.ts";
import type { CommandReporter, Tool } from "./tool.ts";

/** What the system lets one argument hold, less what we add to it. */
const MAX_COMMAND_BYTES = IS_WINDOWS ? 30_000 : 130_000;

const Input = toolArguments(
  {
    cmd: SystemText.regex(/\S/, "Must not be blank"),
    workdir: SystemText.optional().describe("Default: the working folder."),
    shell: z
      .string()
      .optional()
      .describe(IS_WINDOWS ? "pwsh or powershell." : "bash (default), sh or zsh."),
    login: z.boolean().optional().describe("Load the user's profile first. Default: false."),
    max_output_tokens: z.int().min(0).optional().describe("Keep only the output's start and end."),
  },
  // Models that learnt Codex's tool send these too.
  ["tty", "yield_time_ms", "sandbox_permissions", "justification", "prefix_rule"],
);

const Output = z.object({
  chunk_id: z.string(),
  wall_time_seconds: z.number(),
  original_token_count: z.number(),
  output: z.string().describe("stdout and stderr together."),
  exit_code: z.number(),
});
type Output = z.infer<typeof Output>;

async function requireFolder(path: string): Promise<void> {
  if ((await stat(path).catch(cannot("run in", path))).isDirectory()) return;
  throw new CodeModeError("invalid_input", `workdir must be a folder, and ${path} is not.`);
}

async function execute(
  command: Launch,
  maxTokens: number | undefined,
  reporter: CommandReporter,
  signal: AbortSignal,
): Promise<Output> {
  await requireFolder(command.cwd);
  confirmUnmoved(command.cwd);

  const [captured, live] = [new CapturedOutput(), new LiveOutput(reporter)];
  const onOutput = (text: string): void => {
    captured.add(text);
    live.add(text);
  };
  const started = performance.now();
  const listener = { output: onOutput, reached: () => Promise.resolve({ allowed: true as const }) };
  const running = await plainLauncher("").launch(command, listener, signal);
  const stop = (): void => void running.stop();
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  void running.gone.then(() => signal.removeEventListener("abort", stop));
  const exitCode = await running.exited.finally(() => live.flush());
  if (signal.aborted) await running.stop();
  signal.throwIfAborted();
  reporter.exited(exitCode);
  return {
    chunk_id: randomBytes(3).toString("hex"),
    wall_time_seconds: Math.round((performance.now() - started) * 10) / 10_000,
    original_token_count: captured.tokens,
    output: captured.text(maxTokens, exitCode),
    exit_code: exitCode,
  };
}

export const execCommand: Tool<z.infer<typeof Input>, Output> = {
  name: "exec_command",
  description:
    `Runs a ${IS_WINDOWS ? "PowerShell" : "shell"} command and waits for its end. A non-zero exit is a result, not an error. ` +
    "There is no stdin, terminal or session. What a cell starts ends with it, so await a server in a cell that yields.",
  input: Input,
  output: Output,
  async plan({ cmd, workdir, shell: wanted, login = false, max_output_tokens }, context) {
    if (Buffer.byteLength(cmd) > MAX_COMMAND_BYTES) {
      const message = `cmd is over the limit of ${MAX_COMMAND_BYTES} bytes. Write it to a file, and run that.`;
      throw new CodeModeError("limit_exceeded", message);
    }
    const shell = findShell(wanted);
    const cwd = await resolvePath(context.cwd, workdir || ".");
    await requireFolder(cwd);
    return {
      action: { kind: "command", command: cmd, cwd },
      subject: cmd,
      run: (reporter, signal) =>
        commands.run(() => {
          const command = {
            shell,
            args: shellArguments(shell, cmd, login),
            cwd,
            env: commandEnvironment(cwd),
            tty: false,
          };
          return execute(command, max_output_tokens, reporter, signal).catch(cannot("start a shell in", cwd));
        }, signal),
    };
  },
  format: ({ chunk_id, wall_time_seconds, exit_code, original_token_count, output }) =>
    `Chunk ID: ${chunk_id}\nWall time: ${wall_time_seconds.toFixed(4)} seconds\nProcess exited with code ${exit_code}\n` +
    `Original token count: ${original_token_count}\nOutput:\n${output}`,
};
