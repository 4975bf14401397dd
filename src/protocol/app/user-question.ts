import * as z from "zod";

export const MAX_ANSWER_LENGTH = 10_000;

/** A question that the person answers in words, and not by allowing something. */
export const UserQuestion = z.object({
  question: z.string(),
  options: z.array(z.string()),
  /** The person can only choose, and cannot type. */
  onlyOptions: z.boolean().optional(),
  /** The MCP server that asks, if it is not the model. */
  server: z.string().optional(),
});
export type UserQuestion = z.infer<typeof UserQuestion>;
