// Turns the tool names in Claude Code's and Copilot's agent files into ours.
import { fitsWildcards } from "../../gate/hooks/matcher.ts";
import { serverPart, toolPart } from "../../mcp/names.ts";

/** Names of our tools. A `*` in one stands for any text. */
export interface ToolFilter {
  /** Undefined where the file does not narrow them. */
  allowed: string[] | undefined;
  denied: string[];
}

const READ = ["read_file", "view_image"];
const SYMBOLS = ["definition", "references", "hover", "document_symbols", "workspace_symbols"];
const EDIT = ["edit_file", "apply_patch", "write_file", "rename", "format", "code_actions", "apply_code_action"];
const SHELL = ["exec_command", "write_stdin"];

/** The vendors' names, in lower case and without underscores, and the tools that each stands for. */
const VENDOR_NAMES: [names: string, ours: string[]][] = [
  ["read", [...READ, "diagnostics", "open_files"]],
  ["view readfile notebookread viewimage", READ],
  ["search codebase", ["search", "list_files", ...READ, ...SYMBOLS]],
  ["grep textsearch grepsearch searchresults", ["search"]],
  ["glob ls filesearch listdirectory listdir findtestfiles", ["list_files"]],
  ["lsp usages", SYMBOLS],
  ["problems", ["diagnostics"]],
  ["edit multiedit editfiles strreplace strreplaceeditor", EDIT],
  ["write create createfile", ["write_file"]],
  ["bash powershell shell execute terminal terminalcommand runcommands runinterminal runtests runtasks runtask", SHELL],
  ["web webfetch fetch", ["fetch_url"]],
  ["todo todos todowrite taskcreate taskupdate", ["update_plan"]],
  ["agent task custom-agent runsubagent", ["agent", "ask_model"]],
  ["askuserquestion askquestions", ["ask_user"]],
  ["skill", ["use_skill", "search_skills"]],
];
const OURS = new Map(VENDOR_NAMES.flatMap(([names, ours]) => names.split(" ").map((name) => [name, ours] as const)));
/** VS Code writes its own tools as `set/tool`, just as it writes an MCP server's. */
const TOOL_SET = /^(read|search|edit|execute|web|agent|vscode|runCommands|runTasks)$/i;
/** These only lead to other tools, or to their output. */
const ALWAYS = ["read_output", "search_tools", "describe_tools"];

const vendorTools = (name: string): string[] | undefined => OURS.get(name.toLowerCase().replaceAll("_", ""));

const keepingWildcards = (name: string, spell: (piece: string) => string): string =>
  name.split("*").map(spell).join("*");

function translate(written: string): string[] {
  const name = written.replace(/\(.*/s, "").trim();
  const [, server, tool = "*"] = /^mcp__(.+?)(?:__(.+))?$/.exec(name) ?? /^(.+)\/([^/]+)$/.exec(name) ?? [];
  // Any other name may be one of ours, a saved cell's, an MCP server's or that of a server's tool.
  if (server === undefined)
    return vendorTools(name) ?? [name, `mcp__${serverPart(name)}__*`, `mcp__*__${keepingWildcards(name, toolPart)}`];
  if (!name.startsWith("mcp__") && TOOL_SET.test(server)) return vendorTools(tool === "*" ? server : tool) ?? [];
  return [`mcp__${keepingWildcards(server, serverPart)}__${keepingWildcards(tool, toolPart)}`];
}

/** Claude Code also parts names by spaces, but Copilot's `Microsoft Docs/*` is one name. */
const wordsOf = (items: readonly string[]): string[] =>
  items.flatMap((item) => (/^[^()/]+\/[^\s()]+$/.test(item) ? item : (item.match(/(?:\([^()]*\)|\S)+/g) ?? [])));

export function allowsTool({ allowed, denied }: ToolFilter, name: string, fullName = name): boolean {
  const matches = (pattern: string): boolean =>
    [name, fullName].some((each) => fitsWildcards(pattern.toLowerCase(), each.toLowerCase()));
  return ALWAYS.includes(name) || ((allowed?.some(matches) ?? true) && !denied.some(matches));
}

/**
 * `isShellLimited`: the file allows only some commands, as in `Bash(git diff:*)`, and no edits. We do not match such
 * patterns, so that agent is made read-only. In `denied`, a pattern takes away the whole tool.
 */
export function toolFilterOf(
  allowed: readonly string[] | undefined,
  denied: readonly string[],
): { filter: ToolFilter; isShellLimited: boolean } {
  const ours = (items: readonly string[]): string[] => [...new Set(wordsOf(items).flatMap(translate))];
  const filter = { allowed: allowed && ours(allowed), denied: ours(denied) };
  const shells = wordsOf(allowed ?? []).filter((name) => translate(name).includes("exec_command"));
  const hasPatternsOnly = shells.length > 0 && shells.every((name) => /\((?!\*\))/.test(name));
  return { filter, isShellLimited: hasPatternsOnly && !EDIT.some((tool) => allowsTool(filter, tool)) };
}
