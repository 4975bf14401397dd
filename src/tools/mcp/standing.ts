import type { Standing } from "../tool.ts";
import type { Definition } from "./definitions.ts";

const WORDS = { allow: "allows", ask: "asks before", deny: "denies" };

/** What the configuration says of one tool. A workspace's entry can deny, but only the person can allow. */
export function standingOf(definition: Definition, tool: string, claimsReadOnly: boolean): Standing {
  const { entry, confirmation, fingerprint: identity } = definition;
  const { name, source, tools } = entry;
  const own = !Array.isArray(tools) && Object.hasOwn(tools, tool) ? tools[tool] : undefined;
  const written = own ?? entry.approval;
  const readOnly = claimsReadOnly && entry.trustReadOnly && entry.folder === null;
  const standing = (approval: Standing["approval"], why: string): Standing => ({ approval, why, readOnly, identity });
  const asWritten = (approval: Standing["approval"]): Standing =>
    standing(approval, `The entry ${name} in ${source} ${WORDS[approval]} ${own ? tool : "calls to its tools"}.`);

  if (written === "deny") return asWritten(written);
  if (confirmation?.allowed.includes(tool)) return standing("allow", `You chose to always allow ${tool} of ${name}.`);
  if (entry.folder !== null) return standing("ask", `${name} is an MCP server of the workspace.`);
  if (readOnly && !own) return standing("allow", `${name} says that ${tool} only reads, and you trust it on that.`);
  if (written) return asWritten(written);
  return standing("ask", `${name} is an MCP server, and its entry in ${source} has no "approval".`);
}
