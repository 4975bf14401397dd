import { count } from "../../../base/text.ts";
import type { InterruptedEdit } from "../../../protocol/app/changes.ts";

const MOST_NAMED = 10;

export const files = (amount: number): string => count(amount, "file");

export const OUTSIDE_UNDO = "What commands changed is outside undo.";

export function describeConflict(names: readonly string[], done: number): { title: string; detail: string } {
  const one = names.length === 1;
  const rest = names.length - MOST_NAMED;
  const list = one ? [] : [[...names.slice(0, MOST_NAMED), ...(rest > 0 ? [`and ${rest} more`] : [])].join("\n")];
  const others = done > 0 ? ` The other ${done === 1 ? "file was" : `${files(done)} were`} put back.` : "";
  return {
    title: `${one ? `${names[0]} has` : `${files(names.length)} have`} changed since Code Mode edited ${one ? "it" : "them"}.`,
    detail: [
      `${one ? "It was left as it is" : "They were left as they are"}, so that nothing of yours is lost.${others}`,
      ...list,
    ].join("\n\n"),
  };
}

export function describeInterrupted({ written, total }: InterruptedEdit): string {
  return `Code Mode was stopped in the middle of an edit: ${written} of ${files(total)} had been written.`;
}
