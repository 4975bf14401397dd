import * as z from "zod";
import type { FileChange } from "../protocol/changes.ts";
import { SystemText, toolArguments } from "./arguments.ts";
import { type Replaced, sameLines, UNSAVED_UNREAD } from "./edits/file-edit.ts";
import { planEdits } from "./edits/plan.ts";
import { displayPath } from "./paths.ts";
import type { Tool } from "./tool.ts";

const Input = toolArguments({ path: SystemText.min(1), content: z.string() });
const Output = z.object({ path: z.string() });

export const writeFile: Tool<z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "write_file",
  description: "Creates a file, with any missing folders, or replaces all of its text.",
  input: Input,
  output: Output,
  plan({ path, content }, context) {
    const { cwd, seenUnsaved } = context;
    function result([change]: FileChange[]): z.infer<typeof Output> {
      const written = change?.path ?? path;
      if (seenUnsaved.has(written)) seenUnsaved.set(written, content);
      return { path: displayPath(cwd, written) };
    }
    const objection = ({ path: file, text = "", unsaved }: Replaced): string | undefined => {
      const seen = seenUnsaved.get(file);
      return unsaved && (seen === undefined || !sameLines(seen, text)) ? UNSAVED_UNREAD : undefined;
    };
    return planEdits({ edits: [{ kind: "write", path, text: content, objection }], subject: path, result }, context);
  },
  format: ({ path }) => `Wrote ${path}`,
};
