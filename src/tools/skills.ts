import * as z from "zod";
import { toolArguments } from "./arguments.ts";
import type { CallOrigin, ThreadTool } from "./tool.ts";

const UseInput = toolArguments({ name: z.string().min(1).max(200) });
const SearchInput = toolArguments({ query: z.string().max(2000) });
const Found = z.array(z.object({ kind: z.enum(["skill", "agent"]), name: z.string(), description: z.string() }));
export type FoundSkills = z.infer<typeof Found>;

/** A thread's skills. `agent/customisations/` does the work. */
export interface SkillAccess {
  use(name: string, origin: CallOrigin): Promise<string>;
  search(query: string): Promise<FoundSkills>;
}

export const useSkill: ThreadTool<{ skills: SkillAccess }, z.infer<typeof UseInput>, string> = {
  name: "use_skill",
  description: "Loads a skill's instructions.",
  input: UseInput,
  output: z.string(),
  isUndeclared: true,
  open: ({ skills }) => ({
    plan: async ({ name }, { origin }) => ({ kind: "internal", subject: name, run: () => skills.use(name, origin) }),
  }),
  format: (text) => text,
};

export const searchSkills: ThreadTool<{ skills: SkillAccess }, z.infer<typeof SearchInput>, FoundSkills> = {
  name: "search_skills",
  description: "Finds skills and custom agents by words.",
  input: SearchInput,
  output: Found,
  isUndeclared: true,
  open: ({ skills }) => ({
    plan: async ({ query }) => ({ kind: "internal", subject: query, run: () => skills.search(query) }),
  }),
  format: (found) =>
    found.map(({ kind, name, description }) => `${kind} ${name}: ${description}`).join("\n") || "No match.",
};
