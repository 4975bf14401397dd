import type { Mask } from "../../base/mask.ts";
import { clip } from "../../base/text.ts";
import type { Action } from "../../protocol/app/approvals.ts";

/** Of a tool's argument. One question can hold a hundred calls. */
const MAX_SHOWN_INPUT = 20_000;

/** The action as it may be shown, journalled or sent to Guardian. */
export function maskAction(action: Action, mask: Mask): Action {
  if (action.kind === "input") return { ...action, text: mask.apply(action.text), command: mask.apply(action.command) };
  if (action.kind === "keep") return { ...action, preview: mask.apply(action.preview) };
  if (action.kind !== "tool") return "command" in action ? { ...action, command: mask.apply(action.command) } : action;
  const input = mask.apply(action.input);
  const hidden = input.length - MAX_SHOWN_INPUT;
  const note = hidden > 0 ? ` (${hidden} more characters are not shown)` : "";
  return { ...action, input: clip(input, MAX_SHOWN_INPUT) + note };
}
