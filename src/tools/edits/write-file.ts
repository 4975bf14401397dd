import * as z from "zod";
import { displayPath } from "../../os/paths.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import type { CellId } from "../../protocol/ids.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import type { Tool } from "../tool.ts";
import type { FileEdit } from "./file-edit.ts";
import { planEdits } from "./plan.ts";

const Input = toolArguments({ path: SystemText.min(1), content: z.string() });
const Output = z.object({ path: z.string() });

export const writeFile: Tool<z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "write_file",
  description: "Creates a file, with any missing folders, or replaces all of its text.",
  input: Input,
  output: Output,
  async plan({ path, content }, context) {
    const { cwd, seen } = context;
    /** Unset for the preview, which must use up no read. */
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
      objection: (now) => seen.objection(cellId, now, content),
    };
    const planned = await planEdits({ edits: [edit], subject: path, result }, context);
    return {
      ...planned,
      run(ports, signal) {
        ({ cellId } = ports.origin);
        return planned.run(ports, signal);
      },
    };
  },
  format: ({ path }) => `Wrote ${path}`,
};
