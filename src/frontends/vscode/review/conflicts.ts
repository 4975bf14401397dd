import { count } from "../../../base/text.ts";
import { askInDialog, askWarning } from "../messages.ts";
import { nameOf } from "./versions.ts";

const KEEP = "Keep My Version";
const FORCE = "Overwrite";
const COMPARE = "Compare";
const MAX_NAMED = 10;

function describeConflict(names: readonly string[], done: number): { title: string; detail: string } {
  const one = names.length === 1;
  const rest = names.length - MAX_NAMED;
  const list = one ? [] : [[...names.slice(0, MAX_NAMED), ...(rest > 0 ? [`and ${rest} more`] : [])].join("\n")];
  const others = done > 0 ? ` The other ${done === 1 ? "file was" : `${count(done, "file")} were`} put back.` : "";
  return {
    title: `${one ? `${names[0]} has` : `${count(names.length, "file")} have`} changed since Code Mode edited ${one ? "it" : "them"}.`,
    detail: [
      `${one ? "It was left as it is" : "They were left as they are"}, so that nothing of yours is lost.${others}`,
      ...list,
    ].join("\n\n"),
  };
}

/** Asks what to do with files that an undo left alone. Gives undefined if the person leaves it for later. */
export async function resolveConflicts(
  paths: readonly string[],
  done: number,
  compare: () => Promise<void>,
): Promise<"keep" | "force" | undefined> {
  const { title, detail } = describeConflict(paths.map(nameOf), done);
  let answer = await askInDialog(title, detail, COMPARE, KEEP, FORCE);
  if (answer === COMPARE) {
    await compare();
    // A dialog would stop the diff from scrolling.
    answer = await askWarning(title, KEEP, FORCE);
  }
  return answer === KEEP ? "keep" : answer === FORCE ? "force" : undefined;
}
