import * as z from "zod";
import { toolArguments } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const Step = z.object({ step: z.string().min(1).max(1000), status: z.enum(["pending", "in_progress", "completed"]) });
const Input = toolArguments({ plan: z.array(Step).max(100), explanation: z.string().max(4000).optional() });

export const updatePlan: Tool<z.infer<typeof Input>, object> = {
  name: "update_plan",
  description: "Shows the user your steps for a long task. Each call replaces the list.",
  input: Input,
  output: z.object({}),
  plan: async ({ plan, explanation = null }) => ({
    subject: `${plan.filter(({ status }) => status === "completed").length} of ${plan.length} steps done`,
    async run(ports) {
      const steps = plan.map(({ step, status }) => ({
        step,
        status: status === "in_progress" ? ("inProgress" as const) : status,
      }));
      ports.showPlan({ explanation, plan: steps });
      return {};
    },
  }),
  format: () => "Plan updated",
};
