import type { ToolPermission } from "../../src/policy/policy.ts";
import { toolWithPlan } from "../support/memory-owner.ts";

/** The tools of an imaginary MCP server, and the names of those that have run. A test may change `permission`. */
export function trackerTools() {
  const ran: string[] = [];
  const permission: ToolPermission = { approval: "ask", why: "Its entry asks.", readOnly: false, identity: "first" };
  const tool = (name: string, own: Partial<ToolPermission> = {}) =>
    toolWithPlan(name, (input) => ({
      kind: "tool",
      action: { kind: "tool", server: "tracker", tool: name, input: JSON.stringify(input) },
      subject: name,
      permission: { ...permission, ...own },
      run: async () => ran.push(name),
    }));
  const extraTools = [tool("label"), tool("close"), tool("look", { approval: "allow", readOnly: true })];
  return { extraTools, ran, permission };
}
