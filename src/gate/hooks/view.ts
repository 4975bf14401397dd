// A call as other products' scripts know it: under their names for tools and arguments.
import type { ThreadTmp } from "../../sandbox/thread-tmp.ts";
import type { PlannedCall } from "../../tools/planned-call.ts";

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
  /** The result in Claude Code's shape, or for a patch in Codex's. By default it is our own. */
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

export const renamed = (fields: Fields, names: Record<string, string>): Fields =>
  Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]),
  );

export const inverse = (names: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(names).map(([from, to]) => [to, from]));

/** A path as the hook's own process would name it. */
export const shown = (path: string, { tmp }: Place): string => tmp?.nameOf(path) ?? path;
