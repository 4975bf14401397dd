// The views of the calls that are no edits.
import type { CommandResult } from "../../tools/shell/result.ts";
import { GENERAL_AGENT } from "./hook.ts";
import { type Fields, type HookedCall, inverse, type Place, renamed, shown, type ToolView } from "./view.ts";

type Arguments = Omit<ToolView, "name">;

function commandView({ tool, input = {}, plan }: HookedCall): ToolView | undefined {
  const response = (output: unknown): Fields => {
    const { output: both, stdout = both, stderr = "", timed_out = false } = output as CommandResult;
    return { stdout, stderr, interrupted: timed_out, isImage: false };
  };
  if (plan.kind === "command") {
    // The command is shown with its variables, and with an input that may have been cut.
    const rewrite = ({ command }: Fields): Fields | undefined =>
      input.stdin === undefined ? { ...input, cmd: command, env: undefined } : undefined;
    return { name: "Bash", input: { command: plan.action.command }, response, rewrite };
  }
  // What is typed may go to a shell, so guards see it. It may as well go to another program, so it is never rewritten.
  const typed = plan.kind === "input" && tool === "write_stdin" ? plan.action.text : "";
  return typed.trim() ? { name: "Bash", input: { command: typed }, response, rewrite: () => input } : undefined;
}

function readView({ input = {} }: HookedCall, path: string): ToolView {
  const { start_line: offset, end_line: last } = input as { start_line?: number; end_line?: number };
  const limit = last && last - (offset ?? 1) + 1;
  return {
    name: "Read",
    input: { file_path: path, offset, limit },
    response(content) {
      if (typeof content !== "string") return { type: "image", file: { filePath: path } };
      const file = { filePath: path, content, numLines: content.split("\n").length, startLine: offset ?? 1 };
      return { type: "text", file };
    },
    rewrite: (changed) => ({
      ...input,
      path: changed.file_path,
      ...(changed.offset !== undefined && { start_line: changed.offset }),
      ...(changed.limit !== undefined && { end_line: Number(changed.offset ?? 1) + Number(changed.limit) - 1 }),
    }),
  };
}

/** `defaults` are the fields that the other product always sends, so its scripts take them for granted. */
function withNames(input: Fields, names: Record<string, string>, defaults: Fields = {}): Arguments {
  const rewrite = (changed: Fields): Fields => {
    const given = Object.entries(changed).filter(([key, value]) => value !== defaults[key]);
    return { ...input, ...renamed(Object.fromEntries(given), inverse(names)) };
  };
  return { input: { ...defaults, ...renamed(input, names) }, rewrite };
}

/** By the other product's name for the tool. */
const ARGUMENTS: Record<string, (input: Fields) => Arguments> = {
  Glob: (input) => ({
    ...withNames(input, { glob: "pattern" }, { pattern: "**/*" }),
    response: (filenames) => ({ filenames, numFiles: (filenames as string[]).length, truncated: false }),
  }),
  WebFetch: (input) => withNames(input, {}, { prompt: "" }),
  Skill: (input) => withNames(input, { name: "skill" }),
  spawn_agent: (input) => withNames(input, { prompt: "message", agent: "agent_type" }),
  Agent: (input) => ({
    ...withNames(
      input,
      { label: "description", agent: "subagent_type" },
      { description: "", subagent_type: GENERAL_AGENT },
    ),
    response(output) {
      const text = typeof output === "string" ? output : JSON.stringify(output);
      return { status: "completed", prompt: input.prompt, content: [{ type: "text", text }] };
    },
  }),
  AskUserQuestion(input) {
    const options = ((input.options ?? []) as string[]).map((label) => ({ label, description: "" }));
    // A rewrite would answer for the person.
    return {
      input: { questions: [{ question: input.question, header: "", options, multiSelect: false }] },
      rewrite: () => input,
    };
  },
};

/** Undefined for a call that hooks do not see, such as a wait for a command's output. */
export function callView(call: HookedCall, name: string, place: Place): ToolView | undefined {
  const { input = {}, plan } = call;
  if (name === "Bash") return commandView(call);
  if (name === "Read" && plan.kind === "read") return readView(call, shown(plan.action.path, place));
  const known = Object.hasOwn(ARGUMENTS, name) ? ARGUMENTS[name] : undefined;
  return { name, ...(known?.(input) ?? { input, rewrite: (changed) => changed }) };
}
