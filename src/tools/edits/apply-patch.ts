import { isAbsolute, sep } from "node:path";
import * as z from "zod";
import { toolArguments } from "../arguments.ts";
import type { Tool } from "../tool.ts";
import type { FileEdit } from "./file-edit.ts";
import { PATCH_GRAMMAR } from "./patch/grammar.ts";
import { applyHunks } from "./patch/hunks.ts";
import { isPatch, type Operation, parsePatch } from "./patch/parse.ts";
import { type EditRequest, planEdits } from "./plan.ts";

const Input = z.preprocess(
  (input) => (typeof input === "string" ? { input } : input),
  toolArguments({ input: z.string().describe("The whole patch.") }),
);
const Output = z.object({ summary: z.string() });
type Output = z.infer<typeof Output>;

const DESCRIPTION = `Edits, adds, deletes and moves files, all or nothing. Hunks are found by their text, so give about three lines of context.
*** Begin Patch
*** Update File: src/a.ts
*** Move to: src/b.ts (optional; needs no hunk)
@@ a line above the hunk (optional; repeat to nest: class, then method)
 context
-old
+new
*** Add File: c.txt
+text
*** Delete File: d.txt
*** End Patch`;

const PATCH_COMMAND = /^\s*(?:cd\s+(?:'([^']+)'|"([^"$`\\]+)"|([\w./-]+))\s*&&\s*)?(apply_?patch\s*<<.*)$/s;

function editOf(operation: Operation, folder: string): FileEdit {
  const place = (path: string): string => (!folder || isAbsolute(path) ? path : folder + sep + path);
  const path = place(operation.path);
  if (operation.kind === "delete") return { kind: "delete", path };
  if (operation.kind === "add")
    return { kind: "write", path, text: operation.lines.map((line) => `${line}\n`).join("") };
  const { hunks } = operation;
  const change = (text: string): string => applyHunks(text, hunks, operation.path);
  if (!operation.moveTo) return { kind: "update", path, change, hunks };
  // A move with no hunk never reads the file as text, so it can be binary.
  return { kind: "move", path, to: place(operation.moveTo), change: hunks.length > 0 ? change : undefined, hunks };
}

function summaryLine(operation: Operation): string {
  if (operation.kind === "update") return `M ${operation.moveTo ?? operation.path}\n`;
  return `${operation.kind === "add" ? "A" : "D"} ${operation.path}\n`;
}

/** A patch as edits. Its paths start at `folder`, or at the thread's. */
export function patchRequest(patch: string, folder = ""): EditRequest<Output> {
  const operations = parsePatch(patch);
  return {
    edits: operations.map((operation) => editOf(operation, folder)),
    subject: operations.map(({ path }) => path).join(", "),
    result: () => ({ summary: `Success. Updated the following files:\n${operations.map(summaryLine).join("")}` }),
  };
}

/** The patch in a command that is only `apply_patch <<'EOF'`, perhaps after a `cd`. */
export function patchInCommand(command: string): { patch: string; folder: string } | undefined {
  const [, single, double, plain, patch] = PATCH_COMMAND.exec(command) ?? [];
  return patch && isPatch(patch) ? { patch, folder: single ?? double ?? plain ?? "." } : undefined;
}

export const applyPatch: Tool<z.infer<typeof Input>, Output> = {
  name: "apply_patch",
  description: DESCRIPTION,
  input: Input,
  bareField: "input",
  grammar: PATCH_GRAMMAR,
  output: Output,
  plan: async ({ input }, context) => planEdits(patchRequest(input), context),
  format: ({ summary }) => `Exit code: 0\nWall time: 0 seconds\nOutput:\n${summary}`,
};
