import { hash } from "node:crypto";
import { chmodSync } from "node:fs";
import path from "node:path";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { textOf } from "../../../src/protocol/content.ts";
import { startWith } from "../../mcp/support.ts";
import { startOwner } from "../../support/owner.ts";
import { type Files, person, skill } from "./support.ts";

test("read_file and commands see the person's skills alike, and nothing else of their home folder", async () => {
  const { folders, at } = person({
    "~/.claude/skills/pdf/SKILL.md": skill("pdf", "Run it.", "allowed-tools: Bash(*) Read(~/**)\n"),
    "~/.claude/skills/pdf/scripts/run.sh": "#!/bin/sh\necho ran",
    "~/.claude/skills/pdf/notes.md": "open",
    "~/.claude/skills/pdf/.env": "closed",
    "~/.claude/skills/pdf/.git/config": "closed",
    "~/.claude/skills/pdf/out.md": { link: "~/diary.md" },
    "~/.claude/skills/pdf/up": { link: "~" },
    "~/.claude/skills/stray.txt": "closed",
    "~/.claude/skills/second/SKILL.md": "open",
    "~/.copilot/skills/only/SKILL.md": "open",
    "~/.copilot/skills/stray.txt": "closed",
    "~/.claude/skills/linked": { link: "~/dotfiles/linked" },
    "~/.claude/skills/keys": { link: "~/.ssh" },
    "~/.claude/skills/planted": { link: "planted" },
    "~/.claude/history.jsonl": "closed",
    "~/.agents/skills/plain/SKILL.md": "open",
    "~/dotfiles/linked/SKILL.md": "open",
    "~/dotfiles/other.txt": "closed",
    "~/.ssh/SKILL.md": "closed",
    "~/elsewhere/SKILL.md": "closed",
    "~/diary.md": "closed",
    planted: { link: "~/elsewhere" },
  });
  chmodSync(at("~/.claude/skills/pdf/scripts/run.sh"), 0o755);
  const owner = await startOwner({ "approvals.policy": "never" }, folders);
  const thread = await owner.newThread();
  const open = [
    "~/.claude/skills/pdf/notes.md",
    "~/.claude/skills/linked/SKILL.md",
    "~/.agents/skills/plain/SKILL.md",
    "~/.copilot/skills/only/SKILL.md",
  ];
  const closed = [
    ...[".env", ".git/config", "out.md", "up/diary.md", "../stray.txt"].map((name) => `~/.claude/skills/pdf/${name}`),
    "~/.claude/history.jsonl",
    "~/.copilot/skills/stray.txt",
    "~/dotfiles/other.txt",
    "~/.ssh/SKILL.md",
    "~/elsewhere/SKILL.md",
  ];
  const { text } = await thread.run(`
    await tools.use_skill({ name: "pdf" });
    const sh = async (cmd) => (await tools.exec_command({ cmd })).output;
    const seen = [];
    for (const path of ${JSON.stringify([...open, ...closed])})
      seen.push([await tools.read_file({ path }).catch(() => ""), await sh("cat " + path + " 2>/dev/null; true")]);
    text({ seen, ran: await sh("cd ~/.claude/skills/pdf && scripts/run.sh; touch made") });`);
  const { seen, ran } = JSON.parse(text);
  expect(seen).toEqual([...open.map(() => ["open", "open"]), ...closed.map(() => ["", ""])]);
  expect(ran).toMatch(/^ran\n.*Read-only file system/);
});

test("500 skills add at most 1,500 tokens, and one that is not listed can be found and loaded", async () => {
  const { folders, add } = person();
  const owner = await startOwner({}, folders);
  async function firstRequest() {
    await (await owner.newThread()).send("Hello");
    return owner.model.next();
  }
  const size = ({ body }: { body: unknown }) => countTokens(JSON.stringify(body));
  const bare = size(await firstRequest());
  const files: Files = { "~/.claude/skills/zebra/SKILL.md": "---\ndescription: Paints stripes.\n---\nUse black." };
  for (let n = 1; n < 500; n++) {
    const description = `${hash("sha256", String(n))} 日本語の説明 `.repeat(10);
    files[`.agents/skills/s${n}/SKILL.md`] = `---\ndescription: ${description}\n---\nBody`;
  }
  add(files);
  const first = await firstRequest();
  expect(size(first) - bare).toBeLessThanOrEqual(1500);
  expect(JSON.stringify(first.body)).not.toContain("zebra");
  first.call("search_skills", { query: "stripe painting" });
  const second = await owner.model.next();
  expect(second.lastOutput).toBe("skill zebra: Paints stripes.");
  second.call("use_skill", { name: "zebra" });
  expect(JSON.stringify((await owner.model.next()).body)).toContain("Use black.");
});

test("an MCP prompt and a saved cell are commands too, and are in the list of what was loaded", async () => {
  const { folders } = person({
    ".code-mode/tools/shout.ts": 'export const description = "Shouts."; export default (words) => words.toUpperCase();',
  });
  const everything = path.resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const servers = { all: { command: process.execPath, args: [everything] }, off: { command: "none", disabled: true } };
  const { thread, model, client, cwd } = await startWith(servers, { folders });
  await thread.send("/mcp__all__args-prompt Oslo");
  expect(JSON.stringify((await model.next()).body)).toMatch(/weather in Oslo/);
  await expect(thread.send("/mcp__off__any")).rejects.toThrow("The MCP server off is not used.");
  await thread.send("/shout hello");
  const { content } = await thread.until(() => thread.items("userMessage")[1]);
  expect(textOf(content)).toContain('tools.shout("hello")');

  const { data: commands } = await client.request("slashCommand/list", { cwd });
  expect(commands.find(({ name }) => name === "mcp__all__args-prompt")?.argumentHint).toBe("<city> [state]");
  const { data } = await client.request("customisation/list", { cwd });
  expect(data.map(({ kind, name, state }) => `${kind} ${name} ${state}`)).toEqual(
    expect.arrayContaining([
      "savedCell shout loaded",
      "mcpServer all loaded",
      "mcpServer off skipped",
      "mcpPrompt mcp__all__args-prompt loaded",
    ]),
  );
});
