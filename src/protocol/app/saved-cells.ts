import * as z from "zod";
import { attempt, invalid } from "../../base/errors.ts";

/** A saved cell that can be called as `tools.NAME(input)`. */
export const SavedCell = z.object({
  name: z.string(),
  file: z.string(),
  description: z.string(),
  /** Its input in a few words, such as `{ path, limit? }`. Empty if it has no schema. */
  hint: z.string(),
  /** Set where plain words can stand for the input: the one string that it needs, or "" if it is itself a string. */
  bareField: z.string().optional(),
});
export type SavedCell = z.infer<typeof SavedCell>;

export const SavedCellList = z.object({
  cells: z.array(SavedCell),
  /** `why` names the file, and the line where there is one. A file that is not broken is left out by a rule. */
  skipped: z.array(z.object({ name: z.string(), file: z.string(), why: z.string(), isBroken: z.boolean() })),
});
export type SavedCellList = z.infer<typeof SavedCellList>;

export const SAVED_CELL_METHODS = {
  /** The saved cells of a thread in `cwd`. It starts the host if there is a file to evaluate. */
  "savedCell/list": { params: z.object({ cwd: z.string() }), result: SavedCellList },
  /** Why `savedCell/save` would refuse this name, if it would. */
  "savedCell/checkName": {
    params: z.object({ cwd: z.string(), name: z.string() }),
    result: z.object({ problem: z.string().optional() }),
  },
  /** Writes a cell as a new file in the workspace's `.code-mode/tools`. Refused if the name is taken. */
  "savedCell/save": {
    params: z.object({ cwd: z.string(), name: z.string(), description: z.string().min(1), source: z.string() }),
    result: z.object({ file: z.string() }),
  },
};

function inputJsonOf({ name, hint, bareField }: SavedCell, typed: string): string {
  if (typed === "") return "";
  const value: unknown = attempt(() => JSON.parse(typed));
  const isObject = typeof value === "object" && value !== null;
  if (bareField !== undefined && !isObject) {
    const words = typeof value === "string" ? value : typed;
    return JSON.stringify(bareField ? { [bareField]: words } : words);
  }
  if (value !== undefined && !isObject && hint.startsWith("{"))
    throw invalid(`The input of ${name} is not a JSON object. It takes ${hint}.`);
  if (value !== undefined) return typed;
  if (hint === "" && !/^[[{]/.test(typed)) return JSON.stringify(typed);
  throw invalid(
    `The input of ${name} is not JSON.${hint && ` It takes ${hint}.`} Put names and text in double quotes.`,
  );
}

/** The source of a cell that calls a saved cell with what the person typed, and prints its result. */
export function savedCellCall(cell: SavedCell, typed: string): string {
  return `const result = await tools.${cell.name}(${inputJsonOf(cell, typed.trim())});\nif (result !== null) text(result);`;
}
