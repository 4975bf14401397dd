import { digest } from "../../../os/digest.ts";
import type { Tool } from "../../../tools/tool.ts";
import { oneLine, estimateMaxTokens } from "../declarations/text.ts";
import { BRIEF, ToolWriter } from "../declarations/tools.ts";

/** The token budget for full declarations. A search costs a model request, so declaring a few servers is cheaper. */
const DECLARATION_TOKENS = 5000;
const INDEX_TOKENS = 900;
const SERVER_NAME_CHARS = 64;
const SERVER_DESCRIPTION_CHARS = 120;

export const HOW_TO_FIND =
  "The tool search_tools({ query }) gives the declarations of the best matches, and describe_tools({ names }) " +
  "those of tools that you can name.";

/** One server's tools, sorted. */
export interface ServerGroup {
  name: string;
  tools: readonly Tool[];
}

export const serverOf = (tool: Tool): string => tool.outside?.server ?? "";
export const labelOf = (server: string): string => oneLine(server, SERVER_NAME_CHARS);
export const digestOfNames = ({ tools }: ServerGroup): string => digest(tools.map(({ name }) => name).join(), 12);
export const digestOfTool = (tool: Tool): string => digest(new ToolWriter(BRIEF).method(tool), 12);

export function byServer(tools: readonly Tool[]): ServerGroup[] {
  return Array.from(Map.groupBy(tools, serverOf), ([name, ofServer]) => ({ name, tools: ofServer }));
}

/** The tools' declarations, or undefined as soon as they pass the budget. */
export function declareWithinBudget(tools: readonly Tool[], parts?: "input"): string | undefined {
  const writer = new ToolWriter(BRIEF);
  const methods: string[] = [];
  // Shared types shrink the block, so only one far past the budget is given up on early.
  let left = 3 * DECLARATION_TOKENS;
  for (const tool of tools) {
    const method = writer.method(tool, parts);
    if ((left -= estimateMaxTokens(method)) < 0) return undefined;
    methods.push(method);
  }
  const block = writer.block(methods);
  return estimateMaxTokens(block) <= DECLARATION_TOKENS ? block : undefined;
}

/** The first pieces that fit in `tokens`. */
function fitting(pieces: readonly string[], tokens: number): string[] {
  let left = tokens;
  const over = pieces.findIndex((piece) => (left -= estimateMaxTokens(piece) + 2) < 0);
  return pieces.slice(0, over < 0 ? undefined : over);
}

/** What a server is for, and its tools' names, as far as they fit in `tokens`. */
function detailsOf({ tools }: ServerGroup, tokens: number): string {
  const description = oneLine(tools[0]?.outside?.serverDescription ?? "", SERVER_DESCRIPTION_CHARS);
  const about = fitting(description ? [` ${description}`] : [], tokens / 2).join("");
  const start = /^\w+?__.+?__/.exec(tools[0]?.name ?? "")?.[0] ?? "";
  const prefix = tools.every(({ name }) => name.startsWith(start)) ? start : "";
  const ends = tools.map(({ name }) => name.slice(prefix.length));
  const shown = fitting(ends, tokens - estimateMaxTokens(`${about} ${prefix}{,…}`));
  return shown.length === 0 ? about : `${about} ${prefix}{${shown.join(",")}${shown.length < ends.length ? ",…" : ""}}`;
}

/** A list of servers whose size does not depend on how many there are, or on what they say of themselves. */
export function serverIndex(servers: readonly ServerGroup[]): string {
  const count = servers.reduce((sum, { tools }) => sum + tools.length, 0);
  const lines = fitting(
    servers.map(({ name, tools }) => `${labelOf(name)} (${tools.length})`),
    INDEX_TOKENS,
  );
  const unlisted = servers.length - lines.length;
  let left = unlisted > 0 ? 0 : INDEX_TOKENS - estimateMaxTokens(lines.join("\n\n"));
  // The smallest go first, so that what they leave of their share goes to the larger.
  const bySize = [...servers.entries()].sort(([, a], [, b]) => a.tools.length - b.tools.length);
  for (const [done, [at, server]] of left > 0 ? bySize.entries() : []) {
    const details = detailsOf(server, left / (servers.length - done));
    left -= estimateMaxTokens(details);
    lines[at] += details;
  }
  const heading = `${count} more tools are not declared here. ${HOW_TO_FIND} By server:`;
  return [heading, ...lines, ...(unlisted > 0 ? [`and ${unlisted} more servers`] : [])].join("\n");
}
