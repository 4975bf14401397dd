// An MCP server on stdio: node server.ts KIND CHANGES_FILE
import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { CUSTOMERS, INVOICES, ISSUES } from "./records.ts";
import { range } from "./task.ts";

const PAGE = 100;
const [kind, changesFile] = process.argv.slice(2);

function tool(name: string, description: string, shape: z.ZodRawShape, run: (input: any) => object) {
  const input = z.object(shape);
  return { listed: { name, description, inputSchema: z.toJSONSchema(input, { io: "input" }) }, input, run };
}

const page = z.int().min(1).default(1).describe(`Each page has ${PAGE} items.`);
const pageOf = (all: object[], number: number) => ({
  pages: Math.ceil(all.length / PAGE),
  items: all.slice((number - 1) * PAGE, number * PAGE),
});
const change = (name: string) => (input: object) => {
  appendFileSync(changesFile, `${JSON.stringify({ name, ...input })}\n`);
  return { ok: true };
};

const THINGS =
  "order product coupon refund payout dispute plan subscription webhook shipment warehouse supplier contract quote ticket agent campaign segment template domain".split(
    " ",
  );
const ASPECTS = ["note", "tag", "event", "export", "file", "rule", "link", "draft", "limit", "report"];
const VERBS = ["get", "list", "create", "update", "delete", "search", "archive", "restore", "count", "copy"];

const TOOLS = {
  tracker: () => [
    tool("list_issues", "Lists issues.", { state: z.enum(["open", "closed"]).optional(), page }, (input) =>
      pageOf(
        ISSUES.filter(({ state }) => state === (input.state ?? state)),
        input.page,
      ),
    ),
    tool("get_issue", "Gives one issue.", { number: z.int() }, ({ number }) => ISSUES[number - 1]),
    tool("add_label", "Adds a label to an issue.", { number: z.int(), label: z.string() }, change("add_label")),
    tool("close_issue", "Closes an issue.", { number: z.int() }, change("close_issue")),
  ],
  commerce: () => [
    tool("list_invoices", "Lists invoices.", { status: z.enum(["paid", "unpaid"]).optional(), page }, (input) =>
      pageOf(
        INVOICES.filter(({ status }) => status === (input.status ?? status)),
        input.page,
      ),
    ),
    tool("get_customer", "Gives a customer, with their email address.", { id: z.string() }, ({ id }) =>
      CUSTOMERS.find((customer) => customer.id === id),
    ),
    ...range(1998, (n) => {
      const words = [VERBS[n % 10], THINGS[Math.floor(n / 100)], ASPECTS[Math.floor(n / 10) % 10]];
      return tool(
        words.join("_"),
        `Use it to ${words[0]} the ${words[2]}s of one ${words[1]}.`,
        { id: z.string() },
        () => ({}),
      );
    }),
  ],
};

const tools: ReturnType<typeof tool>[] = TOOLS[kind]();
const server = new Server({ name: kind, version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({ tools: tools.map(({ listed }) => listed) }));
server.setRequestHandler("tools/call", ({ params }) => {
  const { input, run } = tools.find(({ listed }) => listed.name === params.name);
  return { content: [{ type: "text", text: JSON.stringify(run(input.parse(params.arguments ?? {})) ?? null) }] };
});
await server.connect(new StdioServerTransport());
