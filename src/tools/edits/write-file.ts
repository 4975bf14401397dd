import * as z from "zod";
import { displayPath } from "../../os/paths.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import type { CellId } from "../../protocol/ids.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import type { PlannedWrite } from "../planned-call.ts";
import type { ThreadTool } from "../tool.ts";
import type { FileEdit } from "./file-edit.ts";
import { planEdits } from "./plan.ts";
import type { SeenFiles } from "./seen.ts";

const Input = toolArguments({ path: SystemText.min(1), content: z.string() });
const Output = z.object({ path: z.string() });

export const writeFile: ThreadTool<{ seen: SeenFiles }, z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "write_file",
  description: "Creates a file, with any missing folders, or replaces all of its text.",
  input: Input,
  output: Output,
  open: ({ seen }) => ({
    async plan({ path, content }, context): Promise<PlannedWrite<z.infer<typeof Output>>> {
      const { cwd, origin } = context;
      /** Null until the edit runs, so that its preview is not counted as one of the cell's writes. */
      let cellId: CellId | null = null;
      function result([change]: FileChange[]): z.infer<typeof Output> {
        const written = change?.path ?? path;
        seen.wrote(cellId, written, content);
        return { path: displayPath(cwd, written) };
      }
      const edit: FileEdit = {
        kind: "write",
        path,
        text: content,
        reasonToRefuse: (now) => seen.reasonToRefuse(cellId, now, content),
      };
      const planned = await planEdits({ edits: [edit], subject: path, result }, context);
      return {
        ...planned,
        run(effects, signal) {
          ({ cellId } = origin);
          return planned.run(effects, signal);
        },
      };
    },
  }),
  format: ({ path }) => `Wrote ${path}`,
};
