import * as z from "zod";
import { ThreadCatalog } from "../../../src/cells/catalog/thread-catalog.ts";
import { ToolRegistry } from "../../../src/cells/catalog/tool-registry.ts";
import { builtinTools } from "../../../src/tools/builtin.ts";
import type { Tool, ToolSource } from "../../../src/tools/tool.ts";

const BY_ID = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };

/** An outside tool that answers with its name and its argument. */
export function outsideTool(server: string, own: string, more: any = {}): Tool {
  const { name = `mcp__${server}__${own}`, description = `Does ${own}.`, inputSchema = BY_ID, ...rest } = more;
  return {
    name,
    description,
    input: z.unknown(),
    output: z.unknown(),
    outside: { server, inputSchema, ...rest },
    plan: async (input) => ({ kind: "internal", subject: "", run: async () => ({ called: name, input }) }),
    format: (output) => JSON.stringify(output),
  };
}

export function sourceOf(tools: readonly Tool[]) {
  const source = { tools, prepare: async () => {}, toolsFor: () => source.tools };
  return source satisfies ToolSource;
}

/** A thread's catalog with no owner around it. */
export async function catalogWith(tools: readonly Tool[]) {
  let told = {};
  const memory = { note() {}, recall: () => told, remember: (more) => void (told = { ...told, ...more }) };
  const registry = new ToolRegistry(builtinTools("bin"), [], [sourceOf(tools)]);
  const thread = new ThreadCatalog(registry, "/", new Map(), memory);
  await thread.prepare(new AbortController().signal);
  return { registry, thread };
}

const VERBS = ["get", "list", "create", "update", "delete", "search", "archive", "export", "merge", "assign"];
const KINDS = ["Open", "Draft", "Shared", "Billing", "Remote", "Pending", "Weekly", "Private", "Legacy", "Pinned"];
const NOUNS =
  "Issue Invoice Customer Branch Ticket Order Report Webhook Comment Label Project Release Payment Calendar Document Channel Contact Pipeline Dashboard Shipment".split(
    " ",
  );

/** 2,000 tools with names like `archiveDraftInvoice`, spread over `servers`. */
export function manyTools(servers = 1, more: (n: number) => object = () => ({})): Tool[] {
  return Array.from({ length: 2000 }, (_, n) => {
    const name = VERBS[n % 10] + KINDS[Math.floor(n / 10) % 10] + NOUNS[Math.floor(n / 100)];
    return outsideTool(`service${n % servers}`, name, { description: "Works on one record.", ...more(n) });
  });
}
