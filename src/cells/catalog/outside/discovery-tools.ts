import * as z from "zod";
import { CodeModeError } from "../../../base/errors.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool, ToolDeclaration } from "../../../tools/tool.ts";
import { BRIEF, FULL, ToolWriter } from "../declarations/tools.ts";
import { toolSearch } from "./search.ts";
import { serverOf } from "./servers.ts";

export type ToolLookup = (name: string) => ToolDeclaration | undefined;

const SearchInput = toolArguments({
  query: z.string().max(2000).optional().describe("Words, or a name. Leave it out to list."),
  server: z.string().optional(),
  limit: z.int().min(1).max(50).default(5),
  offset: z.int().min(0).default(0),
});
const Found = z.object({ total: z.number(), tools: z.array(z.object({ name: z.string(), declaration: z.string() })) });
const DescribeInput = toolArguments({ names: z.array(z.string().max(200)).min(1).max(20) });

function searchTools(
  search: ReturnType<typeof toolSearch<Tool>>,
): Tool<z.infer<typeof SearchInput>, z.infer<typeof Found>> {
  return {
    name: "search_tools",
    description: "Finds outside tools, and gives their declarations.",
    input: SearchInput,
    output: Found,
    plan: async ({ query = "", server, limit, offset }) => ({
      kind: "internal",
      subject: query || (server ?? ""),
      async run() {
        const matches = (await search(query)).filter(
          (tool) =>
            !server || serverOf(tool).toLowerCase() === server.toLowerCase() || tool.name.includes(`__${server}__`),
        );
        const writer = new ToolWriter(BRIEF);
        const page = matches.slice(offset, offset + limit);
        return {
          total: matches.length,
          tools: page.map((tool) => ({ name: tool.name, declaration: writer.method(tool) })),
        };
      },
    }),
    format: ({ total, tools }) =>
      [`${tools.length} of ${total} matches.`, ...tools.map(({ declaration }) => declaration)].join("\n"),
  };
}

function describeTools(find: (name: string) => Promise<ToolDeclaration>): Tool<z.infer<typeof DescribeInput>, string> {
  return {
    name: "describe_tools",
    description: "Gives the whole declarations of tools, by their full names.",
    input: DescribeInput,
    output: z.string(),
    plan: async ({ names }) => ({
      kind: "internal",
      subject: names.join(", "),
      async run() {
        const writer = new ToolWriter(FULL);
        const methods = names.map((name) => find(name).then((tool) => writer.method(tool)));
        return (await Promise.all(methods)).join("\n");
      },
    }),
    format: (text) => text,
  };
}

export function noSuchTool(name: string, near: readonly Tool[], whyAbsent?: string): CodeModeError {
  const remedy =
    near.length > 0 ? `Did you mean ${near.map((tool) => tool.name).join(" or ")}?` : "Its server may have stopped.";
  return new CodeModeError("not_found", whyAbsent ?? `There is no tool named ${name}. ${remedy}`);
}

/** `search_tools` and `describe_tools`, over these outside tools. */
export function discoveryTools(outside: readonly Tool[], byName: ToolLookup): Tool[] {
  const search = toolSearch(outside);
  async function find(name: string): Promise<ToolDeclaration> {
    const tool = byName(name.replace(/^tools\./, ""));
    if (tool) return tool;
    // Another MCP server's tool of the same name is no substitute.
    const server = /mcp__.+?__/.exec(name)?.[0] ?? "";
    throw noSuchTool(name, (await search(name)).filter((each) => each.name.startsWith(server)).slice(0, 3));
  }
  return [searchTools(search), describeTools(find)];
}
