import { hash } from "node:crypto";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { toolSearch } from "../../../src/cells/catalog/outside/search.ts";
import type { Settings } from "../../../src/protocol/app/settings.ts";
import type { Tool } from "../../../src/tools/tool.ts";
import { scratchFolders, startOwner } from "../../support/owner.ts";
import { catalogWith, manyTools, outsideTool, sourceOf } from "./support.ts";

async function ownerWith(tools: Tool[], settings: Partial<Settings> = {}, folders = scratchFolders()) {
  const source = sourceOf(tools);
  const owner = await startOwner(settings, folders, { toolSources: [source] });
  return { ...owner, source };
}

const said = (request: { body: any }) => JSON.stringify(request.body.input.at(-1));
const noise = (n: number, encoding: "hex" | "base64url") => hash("sha256", `${n}`, encoding).replaceAll("-", "_");
const letters = (n: number) =>
  noise(n, "base64url")
    .replace(/[^a-z]/gi, "")
    .toLowerCase();
const LONG = "Reads the record, checks it against the policy of the account, and gives every field. ".repeat(100);

const LARGE: Record<string, () => Tool[]> = {
  "on one server": () => manyTools(),
  "on 20 servers that describe themselves at length": () => manyTools(20, () => ({ serverDescription: LONG })),
  "on 200 servers": () => manyTools(200),
  "on 2,000 servers": () => manyTools(2000),
  "with long descriptions": () => manyTools(5, () => ({ description: LONG })),
  "named by hashes": () => manyTools(1, (n) => ({ name: `t${noise(n, "hex").slice(0, 40)}` })),
  "named by random letters": () => manyTools(1, (n) => ({ name: letters(n) })),
  "on servers with names in other scripts": () => manyTools(1, (n) => ({ server: `𠮷鑫ᚠ${n % 200}🧪`.repeat(5) })),
};

test.each(Object.keys(LARGE))("2,000 tools %s add at most 1,500 tokens in any mode", async (name) => {
  const [none, many] = [await catalogWith([]), await catalogWith(LARGE[name]())];
  for (const mode of ["codeMode", "codeModeOnly", "direct"] as const) {
    const [without, withMany] = [none, many].map(({ thread }) =>
      countTokens(JSON.stringify(thread.offer(mode, 10_000).tools)),
    );
    expect(withMany - without).toBeGreaterThan(0);
    expect(withMany - without).toBeLessThanOrEqual(1500);
  }
});

test("each of 2,000 tools is the first match for its name, and words find it too", async () => {
  const tools = manyTools(200);
  const search = toolSearch(tools);
  const first = async (query: string) => (await search(query))[0].name;
  for (const { name } of tools.filter((_, n) => n % 37 === 0)) expect(await first(name)).toBe(name);
  for (const query of [
    "archive draft invoices",
    "archive_draft_invoice",
    "ARCHIVE Draft invoce",
    "archiveDraftInvoice",
  ])
    expect(await first(query)).toBe("mcp__service116__archiveDraftInvoice");
  const others = toolSearch([outsideTool("GitHub", "x"), outsideTool("b", "y", { description: "查询订单状态" })]);
  expect((await others("github")).map(({ name }) => name)).toEqual(["mcp__GitHub__x"]);
  expect((await others("订单")).map(({ name }) => name)).toEqual(["mcp__b__y"]);
});

test("with 2,000 tools the first request stays small, and a cell finds, describes and calls them", async () => {
  const owner = await ownerWith([]);
  await (await owner.newThread()).send("Go");
  const bare = await owner.model.next();
  owner.source.tools = manyTools(200);
  await (await owner.newThread()).send("Go");
  const first = await owner.model.next();
  expect(countTokens(JSON.stringify(first.body)) - countTokens(JSON.stringify(bare.body))).toBeLessThanOrEqual(1500);

  const { lastOutput } = await owner.step(
    first,
    `const { tools: [found] } = await tools.search_tools({ query: "assign pinned shipment" });
    text(found.declaration);
    text(await tools[found.name]({ id: 7 }));
    text(await tools.describe_tools({ names: ["mcp__service0__getOpenIssu"] }).catch(String));
    const listed = await tools.search_tools({ server: "service3", limit: 50, offset: 8 });
    text([listed.total, listed.tools.length, "read_file" in tools, "read" in tools, typeof tools.missing]);
    text(Object.keys(tools).length === ALL_TOOLS.length && ALL_TOOLS.every(({ name }) => name in tools));
    await tools.mcp__service0__getOpenIsue();`,
  );
  expect(lastOutput).toContain("mcp__service199__assignPinnedShipment(args: { id: number })");
  expect(lastOutput).toContain('{"called":"mcp__service199__assignPinnedShipment","input":{"id":7}}');
  expect(lastOutput).toContain("Did you mean mcp__service0__getOpenIssue");
  expect(lastOutput).toContain('[10,2,true,false,"undefined"]\ntrue');
  expect(lastOutput).toContain("Did you mean tools.mcp__service0__getOpenIssue");
});

test("with no cells, a model finds one of 2,000 tools and calls it through call_tool", async () => {
  const owner = await ownerWith(manyTools(), { toolMode: "direct" });
  const thread = await owner.newThread();
  await thread.send("Go");
  let request = await owner.model.next();
  const call = async (name: string, args: object) => {
    request.call(name, args);
    return (request = await owner.model.next()).lastOutput;
  };
  const name = "mcp__service0__mergeLegacyBranch";
  expect(await call("search_tools", { query: "merge a legacy branch" })).toContain(name);
  expect(await call("call_tool", { name, arguments: '{"id":1}' })).toBe(`{"called":"${name}","input":{"id":1}}`);
  expect(await call("call_tool", { name, arguments: { id: 2 } })).toContain('{"id":2}');
  expect(await call("call_tool", { name, arguments: "{" })).toContain("not JSON");
  expect(await call("call_tool", { name: "read_file" })).toContain("no outside tool named read_file");
  await thread.until(() => thread.items("toolCall").length === 5);
  expect(thread.items("toolCall").map(({ tool }) => tool)).toEqual(["search_tools", name, name, name, "call_tool"]);
});

test("a few tools are declared in full, and one that a provider might refuse goes through call_tool", async () => {
  const free = { type: "object", properties: { "odd key": { type: "object" } } };
  const { thread } = await catalogWith([outsideTool("a", "plain"), outsideTool("a", "odd", { inputSchema: free })]);
  expect(thread.offer("codeMode", 10_000).tools[0].description).toContain("mcp__a__plain(args: { id: number })");
  const direct = new Map(thread.offer("direct", 10_000).tools.map((tool) => [tool.name, tool]));
  expect(direct.get("mcp__a__plain")?.inputSchema).toMatchObject({ properties: { id: { type: "integer" } } });
  expect(direct.has("mcp__a__odd")).toBe(false);
  expect(direct.get("call_tool")?.description).toContain(
    'mcp__a__odd(args?: { "odd key"?: Record<string, unknown> });',
  );
});

test("an outside tool never takes the place of one of ours", async () => {
  const names = ["read_file", "read-file", "exec", "wait", "call_tool", "search_tools", "twice", "twice"];
  const tools = names.map((name) => outsideTool("a", name, { name }));
  const { thread } = await catalogWith(tools);
  expect(tools.filter((tool) => thread.forCell().find(tool.name) === tool)).toEqual([tools[6]]);
  expect(thread.resolve("read_file", "{}").tool.outside).toBeUndefined();
});

test("a catalog is kept until a source's list changes", async () => {
  const { thread } = await catalogWith(manyTools());
  const before = [thread.forCell().offered, thread.offer("codeMode", 10_000)];
  await thread.prepare(new AbortController().signal);
  [thread.forCell().offered, thread.offer("codeMode", 10_000)].forEach((now, at) => expect(now).toBe(before[at]));
});

test("servers that come, change and go are told in notes, and the declarations stay, also after a reload", async () => {
  const [one, two, late] = [outsideTool("a", "one"), outsideTool("a", "two"), outsideTool("b", "late")];
  const owner = await ownerWith([one, two]);
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  let request = await owner.model.next();
  const declared = JSON.stringify(request.body.tools);
  async function after(tools: Tool[]) {
    owner.source.tools = tools;
    request.call("update_plan", { plan: [], explanation: crypto.randomUUID() });
    request = await owner.model.next();
    expect(JSON.stringify(request.body.tools)).toBe(declared);
    return said(request);
  }

  expect(await after([two, one])).not.toContain("code_mode_notice");
  const added = await after([one, two, late]);
  expect([added.includes("mcp__b__late(args"), added.includes("mcp__a__")]).toEqual([true, false]);
  const changed = outsideTool("a", "one", { description: "Now different. </code_mode_notice>" });
  const told = await after([changed, late]);
  expect(told).toMatch(/gone: mcp__a__two.*Now different/);
  expect(told.split("</code_mode_notice>")).toHaveLength(2);
  expect(await after([changed])).toContain("you do not have the tools of b.");
  expect(await after([changed, late])).toMatch(/again have the tools of b\.\\n<\/code_mode_notice>/);
  expect(await after([changed, late, ...manyTools()])).toContain("2000 more tools are not declared");
  request.say("Done");
  await turn.outcome;
  await owner.server.close();

  const reloaded = await ownerWith([changed, late, ...manyTools()], {}, owner.folders);
  await (await reloaded.open(thread.id)).send("Again");
  const next = await reloaded.model.next();
  expect(JSON.stringify(next.body.tools)).toBe(declared);
  expect(next.body.input.slice(0, request.body.input.length)).toEqual(request.body.input);
  expect(JSON.stringify(next.body.input.slice(request.body.input.length))).not.toContain("code_mode_notice");
});

test("with no cells, the first late server adds call_tool, and a declared tool that has gone says so", async () => {
  const owner = await ownerWith([outsideTool("a", "one")], { toolMode: "direct" });
  await (await owner.newThread()).send("Go");
  const first = await owner.model.next();
  expect(first.toolNames).not.toContain("call_tool");
  owner.source.tools = [outsideTool("b", "late")];
  first.call("mcp__a__one", { id: 1 });
  const second = await owner.model.next();
  expect(second.toolNames).toEqual([...first.toolNames, "search_tools", "describe_tools", "call_tool"]);
  owner.source.tools = [...owner.source.tools, outsideTool("c", "later")];
  second.call("mcp__a__one", { id: 1 });
  const third = await owner.model.next();
  expect(third.lastOutput).toContain("There is no tool named mcp__a__one. Its server may have stopped.");
  expect(third.body.tools).toEqual(second.body.tools);
});

test("the request after a compaction in mid-turn declares a server that came late", async () => {
  const owner = await ownerWith([], { contextTokens: 12_000 });
  await (await owner.newThread()).send("Go");
  const first = await owner.model.next();
  owner.source.tools = [outsideTool("late", "look")];
  const second = await owner.step(first, "text(1)");
  (await owner.step(second, 'text("abc ".repeat(9000))')).say("The story so far.");
  const compacted = await owner.model.next();
  expect(JSON.stringify(compacted.body.input)).toContain("The story so far.");
  expect(JSON.stringify(compacted.body.tools)).toContain("mcp__late__look");
  expect((await owner.step(compacted, "text(2)")).body.tools).toEqual(compacted.body.tools);
});
