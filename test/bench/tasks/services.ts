// The tasks over MCP. The servers declare no result types, so a script looks at a result before it computes on one.
import assert from "node:assert/strict";
import { CUSTOMERS, INVOICES, ISSUES } from "./records.ts";
import { type Call, type Player, range, type Task } from "./task.ts";

/** The first page says how many there are, and the rest are asked for together. */
async function allPages({ call }: Player, ask: (page: number) => Call) {
  const first = JSON.parse((await call(ask(1)))[0]);
  const rest = await call(...range(first.pages - 1, (n) => ask(n + 2)));
  return [first, ...rest.map((text) => JSON.parse(text))].flatMap(({ items }) => items);
}

const lookAtFirstPage = (tool: string, filter: string) =>
  `const first = (await tools.${tool}({ ${filter} })).content[0].text;
store("first", first);
text(first.slice(0, 400));`;

const loadAllPages = (tool: string, filter: string) =>
  `const parse = (result) => JSON.parse(result.content[0].text);
const { pages, items } = JSON.parse(load("first"));
for (let page = 2; page <= pages; page++) items.push(...parse(await tools.${tool}({ ${filter}, page })).items);`;

const isStale = ({ state, updated, labels }: (typeof ISSUES)[number]) =>
  state === "open" && updated < "2026-01-01" && !labels.includes("pinned");

const triage: Task = {
  name: "label stale issues (MCP)",
  prompt:
    'In the tracker, add the label "stale" to each open issue last updated before 2026, unless it is labelled "pinned".',
  files: {},
  servers: ["tracker"],
  check: ({ changes }) =>
    assert.deepEqual(
      changes.toSorted((a, b) => a.number - b.number),
      ISSUES.filter(isStale).map(({ number }) => ({ name: "add_label", number, label: "stale" })),
    ),
  async codeMode({ cell }) {
    const list = ["mcp__tracker__list_issues", 'state: "open"'] as const;
    await cell(lookAtFirstPage(...list));
    const count = await cell(`${loadAllPages(...list)}
const stale = items.filter(({ updated, labels }) => updated < "2026" && !labels.includes("pinned"));
const results = await Promise.all(stale.map(({ number }) => tools.mcp__tracker__add_label({ number, label: "stale" })));
text(results.filter(({ isError }) => !isError).length + " of " + stale.length);`);
    return `I labelled ${count} issues.`;
  },
  async direct(player) {
    const stale = (await allPages(player, (page) => ["mcp__tracker__list_issues", { state: "open", page }])).filter(
      isStale,
    );
    await player.call(...stale.map(({ number }): Call => ["mcp__tracker__add_label", { number, label: "stale" }]));
    return `I labelled ${stale.length} issues.`;
  },
};

function topDebtors(invoices: typeof INVOICES) {
  const owed = new Map<string, number>();
  for (const { customer, cents, status } of invoices)
    if (status === "unpaid") owed.set(customer, (owed.get(customer) ?? 0) + cents);
  return [...owed.keys()].sort((a, b) => owed.get(b) - owed.get(a)).slice(0, 3);
}

const QUERIES = ["list unpaid invoices", "get customer email"];

const debtors: Task = {
  name: "top debtors, 2,000 tools (MCP)",
  prompt: "Which three customers owe the most on unpaid invoices? Give their email addresses, the largest debt first.",
  files: {},
  servers: ["commerce"],
  check: ({ answer }) =>
    assert.deepEqual(
      [...new Set(answer.match(/accounts@\w+\.example/g))],
      topDebtors(INVOICES).map((id) => CUSTOMERS.find((customer) => customer.id === id).email),
    ),
  async codeMode({ cell }) {
    const found = await cell(
      `for (const query of ${JSON.stringify(QUERIES)}) text(await tools.search_tools({ query }));`,
    );
    assert.match(found, /list_invoices[^]*get_customer/);
    const list = ["mcp__commerce__list_invoices", 'status: "unpaid"'] as const;
    await cell(lookAtFirstPage(...list));
    return cell(`${loadAllPages(...list)}
const owed = {};
for (const { customer, cents } of items) owed[customer] = (owed[customer] ?? 0) + cents;
const top = Object.keys(owed).sort((a, b) => owed[b] - owed[a]).slice(0, 3);
text(await Promise.all(top.map(async (id) => parse(await tools.mcp__commerce__get_customer({ id })))));`);
  },
  async direct(player) {
    const found = await player.call(...QUERIES.map((query): Call => ["search_tools", { query }]));
    assert.match(found.join(), /list_invoices[^]*get_customer/);
    const via = (name: string, args: object): Call => [
      "call_tool",
      { name: `mcp__commerce__${name}`, arguments: JSON.stringify(args) },
    ];
    const invoices = await allPages(player, (page) => via("list_invoices", { status: "unpaid", page }));
    return (await player.call(...topDebtors(invoices).map((id) => via("get_customer", { id })))).join("\n");
  },
};

export const SERVICE_TASKS = [triage, debtors];
