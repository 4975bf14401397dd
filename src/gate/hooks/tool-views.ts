// A call as other products' scripts know it: under their names for tools and arguments.
import { displayPath } from "../../os/paths.ts";
import type { ThreadTmp } from "../../sandbox/thread-tmp.ts";
import type { FileEdit } from "../../tools/edits/file-edit.ts";
import type { PlannedCall, PlannedWrite } from "../../tools/planned-call.ts";
import type { CommandResult } from "../../tools/shell/result.ts";
import type { Hook } from "./hook.ts";
import { meetsCondition } from "./matcher.ts";

export type Fields = Record<string, unknown>;

/** A call that the gate has understood. */
export interface HookedCall<Output = unknown> {
  tool: string;
  /** Our tool's own arguments. Undefined for the edit that another call leads to, as a rename does. */
  input: Fields | undefined;
  plan: PlannedCall<Output>;
}

/** What one run of a hook is told of a call. A patch has one for each file. */
export interface ToolView {
  name: string;
  input: Fields;
  /** The result in Claude Code's shape. By default it is our own. */
  response?: (output: unknown) => unknown;
  /** Our tool's arguments for a hook's changed `input`. Absent if there is no way back. */
  rewrite?: (changed: Fields) => Fields | undefined;
  /** For an edit of one file: where the file is afterwards, or null if it is gone. */
  file?: string | null;
}

export interface Place {
  cwd: string;
  tmp: ThreadTmp | undefined;
}

const NAMES: Record<string, string> = {
  exec_command: "Bash",
  write_stdin: "Bash",
  read_file: "Read",
  view_image: "Read",
  search: "Grep",
  list_files: "Glob",
  fetch_url: "WebFetch",
  agent: "Agent",
  ask_user: "AskUserQuestion",
};
const COPILOT_NAMES: Record<string, string> = {
  Bash: "bash",
  Read: "view",
  Write: "create",
  Edit: "edit",
  Grep: "grep",
  Glob: "glob",
  WebFetch: "web_fetch",
  Agent: "task",
  AskUserQuestion: "ask_user",
};
const COPILOT_FIELDS = { file_path: "path", content: "file_text", old_string: "old_str", new_string: "new_str" };
const FROM_COPILOT = Object.fromEntries(Object.entries(COPILOT_FIELDS).map(([ours, theirs]) => [theirs, ours]));
const EDIT_NAMES = ["Edit", "Write", "apply_patch"];
const EDIT_TOOLS = ["edit_file", "write_file"];

const renamed = (fields: Fields, names: Record<string, string>): Fields =>
  Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]),
  );

/** A path as the hook's own process would name it. */
const shown = (path: string, { tmp }: Place): string => tmp?.nameOf(path) ?? path;

function isNamed({ matcher, dialect }: Hook, name: string, aliases: readonly string[]): boolean {
  if (dialect === "copilot") return matcher.matches(COPILOT_NAMES[name] ?? name, aliases);
  return matcher.matches(name, name === "Agent" ? [...aliases, "Task"] : aliases);
}

/** Whether the hook is for any kind of edit. */
export function isForEdits(hook: Hook): boolean {
  return EDIT_NAMES.some((name) => isNamed(hook, name, EDIT_TOOLS));
}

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

function viewOfOther(call: HookedCall, name: string, place: Place): ToolView | undefined {
  const { input = {}, plan } = call;
  if (name === "Bash") return commandView(call);
  if (name === "Read" && plan.kind === "read") return readView(call, shown(plan.action.path, place));
  if (name !== "Glob") return { name, input, rewrite: (changed) => changed };
  return {
    name,
    input: { pattern: input.glob ?? "**/*", path: input.path },
    response: (filenames) => ({ filenames, numFiles: (filenames as string[]).length, truncated: false }),
    rewrite: ({ pattern, path }) => ({ ...input, glob: pattern, path }),
  };
}

/** The text that an edit replaces, and what it puts there. An editor's own edits do not say. */
function replacementOf(edit: FileEdit, { tool, input }: HookedCall): { old_string: string; new_string: string } {
  if (tool === "edit_file") return { old_string: String(input?.old_string), new_string: String(input?.new_string) };
  const lines = ("hunks" in edit && edit.hunks?.flatMap((hunk) => hunk.lines)) || [];
  const without = (sign: string): string => lines.flatMap((line) => (line.sign === sign ? [] : line.text)).join("\n");
  return { old_string: without("+"), new_string: without("-") };
}

function fileViews(call: HookedCall, { edits }: PlannedWrite<unknown>, place: Place): ToolView[] {
  const isOneFile = call.input && EDIT_TOOLS.includes(call.tool);
  const rewrite = (changed: Fields): Fields | undefined =>
    isOneFile ? renamed(changed, { file_path: "path" }) : undefined;
  return edits.flatMap((edit): ToolView[] => {
    if (edit.kind === "write") {
      const [filePath, content] = [shown(edit.path, place), edit.text];
      const response = (): Fields => ({ filePath, content, userModified: false });
      return [{ name: "Write", input: { file_path: filePath, content }, response, rewrite, file: edit.path }];
    }
    const { old_string, new_string } = replacementOf(edit, call);
    const replaceAll = call.input?.replace_all === true;
    const viewOf = (path: string, isLeft: boolean): ToolView => {
      const filePath = shown(path, place);
      return {
        name: "Edit",
        input: { file_path: filePath, old_string, new_string, replace_all: replaceAll },
        response: () => ({ filePath, oldString: old_string, newString: new_string, replaceAll, userModified: false }),
        rewrite,
        file: isLeft ? path : null,
      };
    };
    if (edit.kind === "move") return [viewOf(edit.path, false), viewOf(edit.to, true)];
    return [viewOf(edit.path, edit.kind === "update")];
  });
}

function patchOf(call: HookedCall, { edits }: PlannedWrite<unknown>, { cwd }: Place): string {
  const signed = (sign: string, text: string): string[] =>
    text === "" ? [] : [sign + text.replace(/\n$/, "").replaceAll("\n", `\n${sign}`)];
  const lines = edits.flatMap((edit) => {
    const path = displayPath(cwd, edit.path);
    if (edit.kind === "write") return [`*** Add File: ${path}`, ...signed("+", edit.text)];
    if (edit.kind === "delete") return [`*** Delete File: ${path}`];
    const { old_string, new_string } = replacementOf(edit, call);
    const move = edit.kind === "move" ? [`*** Move to: ${displayPath(cwd, edit.to)}`] : [];
    return [`*** Update File: ${path}`, ...move, "@@", ...signed("-", old_string), ...signed("+", new_string)];
  });
  return ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
}

function patchView(call: HookedCall, plan: PlannedWrite<unknown>, place: Place): ToolView {
  if (call.tool !== "apply_patch") return { name: "apply_patch", input: { command: patchOf(call, plan, place) } };
  return { name: "apply_patch", input: { command: call.input?.input }, rewrite: ({ command }) => ({ input: command }) };
}

/** Codex's scripts know every edit as one patch. The others' know one file at a time, unless they ask for patches. */
function editViews(hook: Hook, call: HookedCall, plan: PlannedWrite<unknown>, place: Place): ToolView[] {
  if (!isForEdits(hook)) return [];
  const own = call.tool === "apply_patch" || call.tool === "exec_command" ? [] : [call.tool];
  const isForFiles = hook.dialect !== "codex" && ["Edit", "Write"].some((name) => isNamed(hook, name, own));
  if (isForFiles) return fileViews(call, plan, place).filter(({ name }) => isNamed(hook, name, own));
  const names = hook.dialect === "codex" ? EDIT_NAMES : ["apply_patch"];
  return names.some((name) => isNamed(hook, name, own)) ? [patchView(call, plan, place)] : [];
}

/** What the hook calls a tool that is no edit, if its matcher takes that tool. */
function matchedName(hook: Hook, { tool, plan }: HookedCall): string | undefined {
  // Our names for cells are identifiers, while Claude Code's keep their hyphens.
  const isMcp = plan.kind === "tool" && tool.startsWith("mcp__") && hook.dialect === "claude";
  const name = isMcp
    ? `mcp__${plan.action.server}__${plan.action.tool}`.replace(/[^\w-]/g, "_")
    : (Object.hasOwn(NAMES, tool) && NAMES[tool]) || tool;
  return isNamed(hook, name, [tool]) || (isMcp && isNamed(hook, tool, [])) ? name : undefined;
}

/** A quick test by the tool's name alone. */
export function mayMatch(hook: Hook, call: HookedCall): boolean {
  return call.plan.kind === "write" ? isForEdits(hook) : matchedName(hook, call) !== undefined;
}

function otherViews(hook: Hook, call: HookedCall, place: Place): ToolView[] {
  const name = matchedName(hook, call);
  const view = name && viewOfOther(call, name, place);
  return view ? [view] : [];
}

function inCopilotsWords(view: ToolView): ToolView {
  const isFile = "file_path" in view.input;
  return {
    ...view,
    name: COPILOT_NAMES[view.name] ?? view.name,
    input: isFile ? renamed(view.input, COPILOT_FIELDS) : view.input,
    rewrite: (changed) => view.rewrite?.(isFile ? renamed(changed, FROM_COPILOT) : changed),
  };
}

/** The runs that a hook has for a call. None if it does not match. */
export function viewsFor(hook: Hook, call: HookedCall, place: Place): ToolView[] {
  const { condition, source, dialect } = hook;
  const views = call.plan.kind === "write" ? editViews(hook, call, call.plan, place) : otherViews(hook, call, place);
  const met = views.filter(({ name, input }) => !condition || meetsCondition(condition, name, input, source.project));
  return dialect === "copilot" ? met.map(inCopilotsWords) : met;
}
