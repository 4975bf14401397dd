import * as z from "zod";
import { toolArguments } from "./arguments.ts";
import { LINE_RANGE, selectLines } from "./files/line-range.ts";
import type { ThreadTool } from "./tool.ts";

const Input = toolArguments({ id: z.int(), ...LINE_RANGE });

export const readOutput: ThreadTool<{ readOutput: (id: number) => Promise<string> }, z.infer<typeof Input>, string> = {
  name: "read_output",
  description: "Gives the whole of a result that was cut, or a range of its lines.",
  input: Input,
  output: z.string(),
  open: (thread) => ({
    async plan(input) {
      const subject = `output ${input.id}`;
      return {
        kind: "internal",
        subject,
        run: async () => selectLines(await thread.readOutput(input.id), subject, input),
      };
    },
  }),
  format: (text) => text,
};
