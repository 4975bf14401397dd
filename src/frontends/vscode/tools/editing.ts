import * as z from "zod";
import { CodeModeError } from "../../../base/errors.ts";
import { displayPath, resolvePath } from "../../../os/paths.ts";
import { planEdits } from "../../../tools/edits/plan.ts";
import type { PlannedWrite } from "../../../tools/planned-call.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import { queueEdit } from "./edit-queue.ts";
import { type Caveat, completeness, completeUnless, type Declaration, STILL_CHANGING, subjectOf } from "./results.ts";
import type { LanguageServices } from "./services.ts";
import { fileEditsOf, filesOf, type Step } from "./workspace-edit.ts";

const Output = z.object({ files: z.array(z.string()), ...completeness });
type Output = z.infer<typeof Output>;

export interface Proposal {
  steps: readonly Step[];
  settled: boolean;
  caveats?: Caveat[];
}

interface Editing<Input> extends Omit<Declaration<Input, unknown>, "output"> {
  propose: (input: Input, path: string, context: ToolContext, signal: AbortSignal) => Promise<Proposal>;
}

/** A tool whose edit comes from a language service. The edit is approved, written and reviewed like any patch. */
export function editingTool<Input extends { path: string }>(
  services: LanguageServices,
  { propose, ...declaration }: Editing<Input>,
): Tool<Input, Output> {
  async function planWrite(
    input: Input,
    path: string,
    context: ToolContext,
    signal: AbortSignal,
  ): Promise<PlannedWrite<Output>> {
    const { edits, caveats = [] } = await services.use(async () => {
      const proposal = await propose(input, path, context, signal);
      const edits = await fileEditsOf(proposal.steps, context);
      // The positions are good only for the text that the service had.
      if (!proposal.settled || !(await services.files.confirm(filesOf(proposal.steps), "all", signal)))
        throw new CodeModeError("conflict", `Nothing was changed. ${STILL_CHANGING}`);
      return { ...proposal, edits };
    }, signal);
    const result = (): Output => ({
      files: edits.map((edit) => displayPath(context.cwd, edit.kind === "move" ? edit.to : edit.path)).sort(),
      ...completeUnless(...caveats),
    });
    return planEdits({ edits, subject: subjectOf(input), result }, context);
  }
  return {
    ...declaration,
    output: Output,
    async plan(input, context) {
      const path = resolvePath(context.cwd, input.path);
      return {
        kind: "readThenWrite",
        // The service's errors can quote the file, so the gate must allow reading it before the service is asked.
        action: { kind: "read", path },
        subject: subjectOf(input),
        run: ({ write }, signal) =>
          queueEdit(services.edits, () => planWrite(input, path, context, signal), write, signal),
      };
    },
    format: (output) => JSON.stringify(output),
  };
}
