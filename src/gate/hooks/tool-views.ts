// Which runs a hook has for a call, and under which of its product's names.
import { fullMcpName, toolPart } from "../../mcp/names.ts";
import type { PlannedWrite } from "../../tools/planned-call.ts";
import { callView } from "./call-views.ts";
import { EDIT_TOOLS, fileViews, patchView } from "./edit-views.ts";
import type { Hook } from "./hook.ts";
import { meetsCondition } from "./matcher.ts";
import { type HookedCall, inverse, type Place, renamed, type ToolView } from "./view.ts";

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
  use_skill: "Skill",
};
const CODEX_NAMES: Record<string, string> = { ...NAMES, agent: "spawn_agent" };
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
  Skill: "skill",
};
const COPILOT_FIELDS = { file_path: "path", content: "file_text", old_string: "old_str", new_string: "new_str" };
const AGENT_NAMES = ["Agent", "Task", "spawn_agent"];
const EDIT_NAMES = ["Edit", "Write", "apply_patch"];

function isNamed({ matcher, dialect }: Hook, name: string, aliases: readonly string[]): boolean {
  if (dialect === "copilot") return matcher.matches(COPILOT_NAMES[name] ?? name, aliases);
  return matcher.matches(name, AGENT_NAMES.includes(name) ? [...aliases, ...AGENT_NAMES] : aliases);
}

/** Whether the hook is for any kind of edit. */
export function isForEdits(hook: Hook): boolean {
  return EDIT_NAMES.some((name) => isNamed(hook, name, EDIT_TOOLS));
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

/** The names that a matcher may have for a tool, which we may have shortened. A hook is told the first. */
function namesFor({ dialect }: Hook, { tool, plan }: HookedCall): [string, ...string[]] {
  if (plan.kind === "tool" && tool.startsWith("ext__")) return [`ext__${toolPart(plan.action.tool)}`, tool];
  if (plan.kind === "tool" && tool.startsWith("mcp__")) {
    const { server, tool: own } = plan.action;
    const full = fullMcpName(server, own);
    // Our names for cells are identifiers, while Claude Code's keep their hyphens.
    return dialect === "claude" ? [`mcp__${server}__${own}`.replace(/[^\w-]/g, "_"), full, tool] : [full, tool];
  }
  const names = dialect === "codex" ? CODEX_NAMES : NAMES;
  return [(Object.hasOwn(names, tool) && names[tool]) || tool];
}

/** What the hook calls a tool that is no edit, if its matcher takes that tool. */
function matchedName(hook: Hook, call: HookedCall): string | undefined {
  const names = namesFor(hook, call);
  return names.some((name) => isNamed(hook, name, [call.tool])) ? names[0] : undefined;
}

/** A quick test by the tool's name alone. */
export function mayMatch(hook: Hook, call: HookedCall): boolean {
  return call.plan.kind === "write" ? isForEdits(hook) : matchedName(hook, call) !== undefined;
}

function otherViews(hook: Hook, call: HookedCall, place: Place): ToolView[] {
  const name = matchedName(hook, call);
  const view = name && callView(call, name, place);
  return view ? [view] : [];
}

function inCopilotsWords(view: ToolView): ToolView {
  const isFile = "file_path" in view.input;
  return {
    ...view,
    name: COPILOT_NAMES[view.name] ?? view.name,
    input: isFile ? renamed(view.input, COPILOT_FIELDS) : view.input,
    rewrite: (changed) => view.rewrite?.(isFile ? renamed(changed, inverse(COPILOT_FIELDS)) : changed),
  };
}

/** The runs that a hook has for a call. None if it does not match. */
export function viewsFor(hook: Hook, call: HookedCall, place: Place): ToolView[] {
  const { condition, source, dialect } = hook;
  const views = call.plan.kind === "write" ? editViews(hook, call, call.plan, place) : otherViews(hook, call, place);
  const met = views.filter(({ name, input }) => !condition || meetsCondition(condition, name, input, source.project));
  return dialect === "copilot" ? met.map(inCopilotsWords) : met;
}
