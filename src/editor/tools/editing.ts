import * as z from "zod";
import { CodeModeError } from "../../protocol/errors.ts";
import { planEdits } from "../../tools/edits/plan.ts";
import { displayPath, resolvePath } from "../../tools/paths.ts";
import type { Tool, ToolContext } from "../../tools/tool.ts";
import { completeness, completeUnless, type Declaration, type Gap, STILL_CHANGING, subjectOf } from "./results.ts";
import type { LanguageServices } from "./services.ts";
import { fileEditsOf, type Step } from "./workspace-edit.ts";

const Output = z.object({ files: z.array(z.string()), ...completeness });

export interface Proposal {
  steps: readonly Step[];
  settled: boolean;
  gap?: Gap;
}

interface Editing<Input> extends Omit<Declaration<Input, unknown>, "output"> {
  propose: (input: Input, path: string, signal: AbortSignal) => Promise<Proposal>;
}

/** A tool whose edit a language service works out. It is written, approved and reviewed like any patch. */
export function editingTool<Input extends { path: string }>(
  services: LanguageServices,
  { propose, ...declaration }: Editing<Input>,
): Tool<Input, z.infer<typeof Output>> {
  async function plan(input: Input, context: ToolContext): ReturnType<Tool<Input, z.infer<typeof Output>>["plan"]> {
    const { cwd, signal } = context;
    const path = await resolvePath(cwd, input.path);
    // The service is asked before the gate has decided anything, and its errors quote the file.
    if (!context.mayReveal(path)) {
      throw new CodeModeError(
        "denied",
        `${input.path} is outside the workspace, or private. Use apply_patch, which asks.`,
      );
    }
    const { edits, gap } = await services.use(async () => {
      const { steps, settled, gap } = await propose(input, path, signal);
      if (!settled) throw new CodeModeError("conflict", `Nothing was changed. ${STILL_CHANGING}`);
      return { edits: fileEditsOf(steps, context), gap };
    }, signal);
    const result = (): z.infer<typeof Output> => ({
      files: edits.map((edit) => displayPath(cwd, edit.kind === "move" ? edit.to : edit.path)).sort(),
      ...completeUnless(gap),
    });
    return planEdits({ edits, subject: subjectOf(input), result }, context);
  }
  return {
    ...declaration,
    output: Output,
    plan: (input, context) => services.edits.inTurn(() => plan(input, context), context.signal),
    format: (output) => JSON.stringify(output),
  };
}
