import * as z from "zod";
import { SystemText, toolArguments } from "../arguments.ts";
import { nameOf } from "../paths.ts";
import type { Tool } from "../tool.ts";
import { planEdits } from "./plan.ts";

const Input = toolArguments({ path: SystemText.min(1), content: z.string() });
const Output = z.object({ path: z.string() });

export const writeFile: Tool<z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "write_file",
  description: "Creates a file, with any missing folders, or replaces all of its text.",
  input: Input,
  output: Output,
  plan: ({ path, content }, context) =>
    planEdits(
      {
        edits: [{ kind: "write", path, text: content }],
        subject: path,
        result: ([written]) => ({ path: nameOf(context, written?.path ?? path) }),
      },
      context,
    ),
  format: ({ path }) => `Wrote ${path}`,
};
