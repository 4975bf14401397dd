import type { ToolPermission } from "../policy/policy.ts";
import { needsConfirming } from "./answers.ts";
import type { Entry } from "./config.ts";
import type { Definition } from "./definitions.ts";

type Approval = ToolPermission["approval"];

const WORDS = { allow: "allows", ask: "asks before", deny: "denies" };

const normalizeName = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

/**
 * The approval that an entry gives one tool. `allow` needs the tool's exact name. `deny` and `ask` also match other
 * spellings, such as the name that cells use, so that a restriction is never missed.
 */
function configuredApproval({ tools, disabledTools, excludeTools }: Entry, tool: string): Approval | undefined {
  const means = (key: string): boolean =>
    [key, key.replace(/^(tools\.)?mcp__.+?__/, "")].map(normalizeName).includes(normalizeName(tool));
  if ([...disabledTools, ...excludeTools].some(means)) return "deny";
  if (Array.isArray(tools)) return undefined;
  if (Object.hasOwn(tools, tool)) return tools[tool];
  const alike = Object.entries(tools).flatMap(([key, approval]) => (means(key) ? approval : []));
  return (["deny", "ask"] as const).find((approval) => alike.includes(approval));
}

/** Whether the tool is in each of the entry's lists of the only tools to offer. */
export function isOffered({ tools, enabledTools, includeTools }: Entry, tool: string): boolean {
  const lists = [tools, enabledTools, includeTools].filter((list) => Array.isArray(list));
  return lists.every((list) => list.includes("*") || list.includes(tool));
}

/** What the configuration says of one tool. An entry that needs confirming can deny, but only the person can allow. */
export function permissionOf(definition: Definition, tool: string, claimsReadOnly: boolean): ToolPermission {
  const { entry, confirmation, fingerprint: identity } = definition;
  const { name, source } = entry;
  const own = configuredApproval(entry, tool);
  const written = own ?? entry.approval;
  const readOnly = claimsReadOnly && entry.trustReadOnly && !needsConfirming(entry);
  const permission = (approval: Approval, why: string): ToolPermission => ({ approval, why, readOnly, identity });
  const asWritten = (approval: Approval): ToolPermission =>
    permission(approval, `The entry ${name} in ${source} ${WORDS[approval]} ${own ? tool : "calls to its tools"}.`);

  if (written === "deny") return asWritten(written);
  // A cell that is running still has the tools that the entry listed when it began.
  if (!tool.startsWith("resources/") && !isOffered(entry, tool))
    return permission("deny", `The entry ${name} in ${source} does not list ${tool}.`);
  if (confirmation?.allowed.includes(tool)) return permission("allow", `You chose to always allow ${tool} of ${name}.`);
  if (needsConfirming(entry))
    return permission("ask", `${name} is an MCP server of ${entry.folder === null ? entry.product : "the workspace"}.`);
  if (readOnly && !own) return permission("allow", `${name} says that ${tool} only reads, and you trust it on that.`);
  if (written) return asWritten(written);
  return permission("ask", `${name} is an MCP server, and its entry in ${source} has no "approval".`);
}
