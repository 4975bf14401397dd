import * as z from "zod";
import { TurnId } from "../ids.ts";

/** The model's latest list of steps, in Codex's shape. */
export const Plan = z.object({
  turnId: TurnId.nullable(),
  explanation: z.string().nullable(),
  plan: z.array(z.object({ step: z.string(), status: z.enum(["pending", "inProgress", "completed"]) })),
});
export type Plan = z.infer<typeof Plan>;
