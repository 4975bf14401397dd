import type { Mask } from "../../base/mask.ts";
import { clip } from "../../base/text.ts";
import type { Action } from "../../protocol/app/approvals.ts";

/** Of a tool's argument. One question can hold a hundred calls. */
const MAX_SHOWN_INPUT = 20_000;

/** The action as it may be journalled or sent to Guardian. `hide` masks what the action would run or write. */
export function maskAction(action: Action, mask: Mask, hide = (text: string): string => mask.apply(text)): Action {
  if (action.kind === "input") return { ...action, text: hide(action.text), command: hide(action.command) };
  if (action.kind === "question") {
    const options = action.options.map((option) => mask.apply(option));
    return { ...action, question: mask.apply(action.question), options };
  }
  if (action.kind === "keep") return { ...action, preview: hide(action.preview) };
  if (action.kind === "write" && action.changes) {
    const changes = action.changes.map((change) => ({ ...change, diff: maskDiff(change.diff, mask, hide) }));
    return { ...action, changes };
  }
  if (action.kind !== "tool") return "command" in action ? { ...action, command: hide(action.command) } : action;
  const input = hide(action.input);
  const hidden = input.length - MAX_SHOWN_INPUT;
  const note = hidden > 0 ? ` (${hidden} more characters are not shown)` : "";
  return { ...action, input: clip(input, MAX_SHOWN_INPUT) + note };
}

/** The lines that an edit does not bring are always masked in full. */
function maskDiff(diff: string, mask: Mask, hide: (text: string) => string): string {
  const masked = mask.apply(diff);
  if (masked === hide(diff)) return masked;
  return diff.replace(/[^\n]+/g, (line) => (line.startsWith("+") ? hide(line) : mask.apply(line)));
}
