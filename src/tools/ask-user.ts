import * as z from "zod";
import { CodeModeError } from "../base/errors.ts";
import { nonBlankText, toolArguments } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const Input = toolArguments({ question: nonBlankText(10_000), options: z.array(nonBlankText(500)).max(50).optional() });

export const askUser: Tool<z.infer<typeof Input>, string> = {
  name: "ask_user",
  description: "Waits for the user's answer: an option, or their own words.",
  input: Input,
  output: z.string(),
  plan: async ({ question, options = [] }) => ({
    kind: "question",
    subject: question,
    async run({ ask }, signal) {
      const answer = await ask({ question, options: [...new Set(options)] }, signal);
      if (answer !== undefined) return answer;
      throw new CodeModeError("denied", "The question got no answer. Choose sensibly, and say what you assumed.");
    },
  }),
  format: (answer) => answer,
};
