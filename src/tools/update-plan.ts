import * as z from "zod";
import type { Mask } from "../base/mask.ts";
import type { EventSink } from "../protocol/app/events.ts";
import { toolArguments } from "./arguments.ts";
import type { ThreadTool } from "./tool.ts";

const Step = z.object({ step: z.string().min(1).max(1000), status: z.enum(["pending", "in_progress", "completed"]) });
const Input = toolArguments({ plan: z.array(Step).max(100), explanation: z.string().max(4000).optional() });

export const updatePlan: ThreadTool<{ events: EventSink; mask: Mask }, z.infer<typeof Input>, object> = {
  name: "update_plan",
  description: "Shows the user your steps for a long task. Each call replaces the list.",
  input: Input,
  output: z.object({}),
  open: ({ events, mask }) => ({
    plan: async ({ plan, explanation = null }, { origin: { turnId } }) => ({
      kind: "internal",
      subject: `${plan.filter(({ status }) => status === "completed").length} of ${plan.length} steps done`,
      async run() {
        const steps = plan.map(({ step, status }) => ({
          step: mask.apply(step),
          status: status === "in_progress" ? ("inProgress" as const) : status,
        }));
        const params = { turnId, explanation: explanation && mask.apply(explanation), plan: steps };
        events.emit({ method: "turn/plan/updated", params });
        return {};
      },
    }),
  }),
  format: () => "Plan updated",
};
