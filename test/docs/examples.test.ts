import { mkdirSync } from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { EditorTools } from "../../src/frontends/vscode/tools/editor-tools.ts";
import { readRuleSet } from "../../src/policy/rules/rule-set.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { said, startMock } from "../mcp/mock-server.ts";
import { allowed, startWith } from "../mcp/support.ts";
import { BIN } from "../support/owner.ts";
import { serveMock } from "../threads/agents/mock.ts";
import { examplesIn, PAGES } from "./pages.ts";

// Only the editor tools' schemas are used here. test/e2e/language.test.ts runs the tools themselves.
vi.mock("vscode", () => {
  const anything: any = new Proxy(function () {}, {
    get: (_target, key) => (key === "then" ? undefined : anything),
    has: () => true,
    apply: () => anything,
    construct: () => anything,
  });
  return new Proxy({}, { get: (_target, key) => anything[key], has: () => true });
});

const EDITOR_ANSWERS = {
  rename: { files: ["src/bag.ts", "src/shop.ts"], complete: true },
  diagnostics: { items: [], complete: true },
};

const FILES = {
  "README.md": "A small shop.\n",
  "NOTES.md": "Sell more bags this year.\n",
  "package.json": '{ "scripts": { "test": "true" } }',
  "src/bag.ts": "// TODO: weigh it\n// TODO: price it\n",
  "src/shop.ts": "export {};\n",
  "test.log": `${"ok\n".repeat(10_000)}FAIL bag\n${"ok\n".repeat(10_000)}`,
};

/** What each page's cells print, in order and in one thread. */
const PRINTS = {
  "README.md": ["1 done, and the tests exit with 0"],
  "docs/agents.md": ['{"left":[],"exit_code":0}', "Nothing weighs it."],
  "docs/cells.md": ["1 of 2 files have a TODO", '["FAIL bag"]'],
  "docs/getting-started.md": ["2 Markdown files", '{"path":"NOTES.md","words":5}'],
  "docs/marketplace.md": ["1 done, and the tests exit with 0"],
  "docs/mcp.md": ["Issues about crash"],
  "docs/tools.md": ["2 lines changed", "a\nb\n", "2 files changed, 0 problems"],
  "media/walkthrough-cell.md": ['["src/bag.ts"]'],
};

function withCannedAnswer(tool: Tool): Tool {
  const run = async () => tool.output.parse(EDITOR_ANSWERS[tool.name]);
  return { ...tool, plan: async () => ({ kind: "internal", subject: tool.name, run }) };
}

test("every cell in the manual runs, and prints what it should", async () => {
  const tracker = await startMock({ search: ({ query }) => said(`Issues about ${query}`) });
  const { initialize } = tracker.methods;
  Object.assign(tracker.methods, {
    initialize: (...args: [any, any]) => ({
      ...(initialize(...args) as object),
      capabilities: { tools: {}, resources: {} },
    }),
    "resources/list": () => ({ resources: [{ name: "board", uri: "tracker://board" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [] }),
    "resources/read": ({ uri }) => ({ contents: [{ uri, text: "To do" }] }),
  });
  const extraTools = new EditorTools(BIN).all.map(withCannedAnswer);
  const owner = await startWith({ tracker: allowed(tracker.http) }, { extraTools });
  mkdirSync(path.join(owner.cwd, "src"));
  const resetFiles = () => Object.entries(FILES).forEach(([name, text]) => owner.write(name, text));
  resetFiles();
  await owner.reaches("tracker", "ready");

  // A result that is cut for the model, for `read_output`.
  const turn = await owner.thread.send("Show the log");
  (await owner.step(await owner.model.next(), 'text(await tools.read_file({ path: "test.log" }))')).say("Done");
  await turn.outcome;

  serveMock(owner.model, (request, prompt) => {
    if (prompt.startsWith("Do the TODOs")) request.say('{"done": true}');
    else request.say(prompt.startsWith("Find the cause") ? "Nothing weighs it." : `${prompt.includes("weigh it")}`);
  });
  const printed: Record<string, string[]> = {};
  for (const page of PAGES) {
    resetFiles();
    for (const source of examplesIn(page, "js")) {
      const { text, error } = await owner.thread.run(source);
      (printed[page] ??= []).push(error ?? text);
    }
  }
  expect(printed).toEqual(PRINTS);
});

test("the example of a rules file loads", async () => {
  const { prefixes, hosts, problem } = await readRuleSet("a.rules", examplesIn("docs/approvals.md", "python")[0]);
  expect([problem, prefixes.length, hosts.length]).toEqual([undefined, 3, 1]);
});
