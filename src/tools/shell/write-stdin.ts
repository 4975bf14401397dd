import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { toolArguments } from "../arguments.ts";
import type { ThreadTool } from "../tool.ts";
import { CommandResult, formatResult } from "./result.ts";
import type { ShellSessions } from "./sessions.ts";

const CTRL_C = "\u0003";
const MIN_YIELD_MS = 250;
/** The default wait. It is long so that a model does not poll in a tight loop. */
const POLL_MS = 5000;

const Input = toolArguments({
  session_id: z.int(),
  chars: z
    .string()
    .max(100_000)
    .optional()
    .describe('What to type, with \\n for Enter. Needs tty, but "\\u0003" stops any session.'),
  yield_time_ms: z
    .int()
    .min(0)
    .optional()
    .describe(
      "How long to wait for its end. Default: 250 after typing; else 5000, or no limit if exec_command had none.",
    ),
  max_output_tokens: z.int().min(0).optional(),
});

export const writeStdin: ThreadTool<{ sessions: ShellSessions }, z.infer<typeof Input>, CommandResult> = {
  name: "write_stdin",
  description: "Types into a running session, or with no chars only waits, and gives its new output.",
  input: Input,
  output: CommandResult,
  open: ({ sessions }) => ({
    async plan({ session_id, chars = "", yield_time_ms, max_output_tokens }) {
      const session = sessions.find(session_id);
      const { text: command, argv, launch } = session.command;
      if (!launch.tty && chars !== "" && chars !== CTRL_C) {
        const message = `Session ${session_id} has no terminal. Run the command again with tty: true.`;
        throw new CodeModeError("invalid_input", message);
      }
      return {
        kind: "input",
        action: { kind: "input", text: chars, command, unconfined: session.unconfined },
        subject: chars === "" ? command : `${JSON.stringify(chars)} into ${command}`,
        shell: { argv },
        async run({ waitEnded }, signal) {
          if (launch.tty && !session.hasExited) session.write(chars);
          else if (chars === CTRL_C) await session.stop("Stopped by write_stdin.");
          const pollMs = session.expectedToEnd ? Infinity : POLL_MS;
          const ms = Math.max(MIN_YIELD_MS, yield_time_ms ?? (chars === "" ? pollMs : 0));
          const result = await session.collect({ ms, maxTokens: max_output_tokens, waitEnded }, signal);
          sessions.release(session);
          return result;
        },
      };
    },
  }),
  format: formatResult,
};
