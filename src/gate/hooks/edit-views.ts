// An edit as Claude Code's scripts know it, one file at a time, and as Codex's do, in one patch.
import { displayPath } from "../../os/paths.ts";
import type { FileEdit } from "../../tools/edits/file-edit.ts";
import type { PlannedWrite } from "../../tools/planned-call.ts";
import { type Fields, type HookedCall, type Place, renamed, shown, type ToolView } from "./view.ts";

export const EDIT_TOOLS = ["edit_file", "write_file"];

/** The text that an edit replaces, and what it puts there. An editor's own edits do not say. */
function replacementOf(edit: FileEdit, { tool, input }: HookedCall): { old_string: string; new_string: string } {
  if (tool === "edit_file") return { old_string: String(input?.old_string), new_string: String(input?.new_string) };
  const lines = ("hunks" in edit && edit.hunks?.flatMap((hunk) => hunk.lines)) || [];
  const without = (sign: string): string => lines.flatMap((line) => (line.sign === sign ? [] : line.text)).join("\n");
  return { old_string: without("+"), new_string: without("-") };
}

export function fileViews(call: HookedCall, { edits }: PlannedWrite<unknown>, place: Place): ToolView[] {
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

function summaryOf({ edits }: PlannedWrite<unknown>, { cwd }: Place): string {
  const letters = { write: "A", update: "M", move: "M", delete: "D" };
  const lines = edits.map(
    (edit) => `${letters[edit.kind]} ${displayPath(cwd, edit.kind === "move" ? edit.to : edit.path)}\n`,
  );
  return `Success. Updated the following files:\n${lines.join("")}`;
}

export function patchView(call: HookedCall, plan: PlannedWrite<unknown>, place: Place): ToolView {
  const view = { name: "apply_patch", response: () => summaryOf(plan, place) };
  if (call.tool !== "apply_patch") return { ...view, input: { command: patchOf(call, plan, place) } };
  return { ...view, input: { command: call.input?.input }, rewrite: ({ command }) => ({ input: command }) };
}
