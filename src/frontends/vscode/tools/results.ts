import type * as vscode from "vscode";
import * as z from "zod";
import { resolvePath } from "../../../os/paths.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import type { LanguageServices } from "./services.ts";
import { isTypeScript } from "./typescript.ts";

export const STILL_CHANGING = "The language service was still changing its answer. Call again.";

/** Every answer says whether it is all that there is, and if not, why. */
export const completeness = { complete: z.boolean(), note: z.string().optional() };
export type Completeness = z.infer<z.ZodObject<typeof completeness>>;

export const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<{ items: z.infer<Item>[] } & Completeness> =>
  z.object({ items: z.array(item), ...completeness });

/** A reason why an answer may be incomplete. Falsy where the reason does not apply. */
export type Caveat = string | false | undefined;

export function completeUnless(...caveats: Caveat[]): Completeness {
  const note = [...new Set(caveats.filter(Boolean))].join(" ");
  return note === "" ? { complete: true } : { complete: false, note };
}

/** The caveat for an empty answer, which VS Code also gives when the language's service lacks the feature. */
export function mayBeUnsupported(document: vscode.TextDocument): Caveat {
  if (isTypeScript(document)) return false;
  return `Either there is nothing to find, or the service for ${document.languageId} cannot answer this. Check with search.`;
}

/** Leaves out what lies in files that `read_file` would ask about, and says only how much that was. */
export function withoutPrivate<Row extends { path: string }>(
  rows: Row[],
  context: ToolContext,
): { rows: Row[]; caveat: Caveat } {
  const shown = rows.filter(({ path }) => context.mayReveal(path));
  const hidden = rows.length - shown.length;
  return { rows: shown, caveat: hidden > 0 && `${hidden} left out: outside the workspace, or in private files.` };
}

interface Place {
  path: string;
  line: number;
  column: number;
}

export function byPlace(a: Place, b: Place): number {
  return a.path === b.path ? a.line - b.line || a.column - b.column : a.path < b.path ? -1 : 1;
}

export type Declaration<Input, Output> = Pick<Tool<Input, Output>, "name" | "description" | "input" | "output">;

interface Reading<Input, Output> extends Declaration<Input, Output> {
  /** `path` is the real path of the input's file, or else the thread's folder. */
  read: (input: Input, path: string, context: ToolContext, signal: AbortSignal) => Promise<Output>;
}

export function subjectOf({ symbol, query, path }: { symbol?: string; query?: string; path?: string }): string {
  return [symbol ?? query, path].filter(Boolean).join(" in ");
}

/** A tool that passes the gate as a read of its file. With no file, it shows only what can be read without approval. */
export function readingTool<Input extends Parameters<typeof subjectOf>[0], Output>(
  services: LanguageServices,
  { read, ...declaration }: Reading<Input, Output>,
): Tool<Input, Output> {
  return {
    ...declaration,
    async plan(input, context) {
      const path = input.path === undefined ? context.cwd : resolvePath(context.cwd, input.path);
      // The gate has allowed this one file, if need be by asking.
      const mayReveal = (other: string): boolean => other === path || context.mayReveal(other);
      const subject = subjectOf(input);
      const run = (signal: AbortSignal): Promise<Output> =>
        services.use(() => read(input, path, { ...context, mayReveal }, signal), signal);
      if (input.path === undefined) return { kind: "internal", subject, run };
      return { kind: "read", action: { kind: "read", path }, subject, run };
    },
    format: (output) => JSON.stringify(output),
  };
}
