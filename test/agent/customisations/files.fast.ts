import { expect, test } from "vitest";
import { modelOf } from "../../../src/agent/customisations/agent-model.ts";
import { fillIn } from "../../../src/agent/customisations/arguments.ts";
import { libraryOf } from "../../../src/agent/customisations/library.ts";
import { allowsTool, toolFilterOf } from "../../../src/agent/customisations/vendor-tools.ts";
import { readMarkdown } from "../../../src/agent/instructions/header.ts";
import { serverPart } from "../../../src/mcp/names.ts";
import { WorkspaceScope } from "../../../src/policy/workspace-scope.ts";
import { type Files, person, skill } from "./support.ts";

async function load(files: Files, trusted = true) {
  const { folders, at } = person(files);
  const environment = { home: folders.home, binDir: folders.root, hidden: [], isTrusted: () => trusted };
  const library = libraryOf(new WorkspaceScope(folders.cwd, environment));
  const contents = await library.current();
  const details = (state: string) => contents.report.flatMap((each) => (each.state === state ? each.detail : []));
  const { skills, commands, agents } = contents;
  return { skills, commands, agents, library, at, details };
}
const names = (all: { name: string }[]) => all.map(({ name }) => name);

test.for([
  ["description: Use when: it rains", "Use when: it rains"],
  ['Description : "Say \\"hi\\"" # why', 'Say "hi"'],
  ["description: >-\n  Two\n  lines\nname: x", "Two lines"],
  ["description: Two\n  lines: more", "Two lines: more"],
  ["description: [WIP] Not a list", "[WIP] Not a list"],
  ["description: [file]", "[file]"],
  ["description: `code` first", "`code` first"],
  ['description:\u00A0"Pasted"', "Pasted"],
  ["description: 1.10", "1.10"],
  ["  name: x\n  description: Indented", "Indented"],
  ["name: &a Shared\ndescription: *a", "Shared"],
  ["description: Old\ndescription: New", "New"],
])("the header %j gives its description", async ([yaml, expected]) => {
  const { header, body, fault } = await readMarkdown(`---\n${yaml}\n---\nBody`.replaceAll("\n", "\r\n"));
  expect([header.text("description"), body, fault]).toEqual([expected, "Body", undefined]);
});

test.for([
  "<!-- Copyright\n  Someone -->\n<!-- lint-disable -->\n\n---\ntools: Read\n---\nBody\n",
  "````chatagent\r\n---\r\ntools: Read\r\n---\r\nBody\r\n````\r\n",
])("a header below comments or inside a fence still counts: %j", async (text) => {
  const { header, body } = await readMarkdown(text);
  expect([header.list("tools"), body.trim()]).toEqual([["Read"], "Body"]);
});

test("what lies among skills and is none gets a reason", async () => {
  const { skills, details } = await load({
    ".claude/skills/README.md": "About these.",
    ".claude/skills/flat.md": skill("flat"),
    ".claude/skills/group/notes.md": "Shared.",
    ".claude/skills/group/a/SKILL.md": skill("a"),
    ".claude/skills/misspelt/SKILLS.md": skill("misspelt"),
    ".claude/skills/misspelt/scripts/run.sh": "",
  });
  expect([names(skills), details("skipped")]).toEqual([
    ["a"],
    ["flat.md", "misspelt"].map((name) => `.claude/skills/${name} was not read: it is not a folder with a SKILL.md.`),
  ]);
});

test("every vendor's places are read, the nearest first, and a second of one name is skipped with the reason", async () => {
  const { skills, commands, agents, details } = await load({
    ".agents/skills/a/SKILL.md": skill("a"),
    ".claude/skills/a": { link: ".agents/skills/a" },
    ".Claude/Skills/group/b/skill.md": Buffer.from(`\uFEFF${skill("b").replaceAll("\n", "\r\n")}`, "utf16le"),
    ".github/skills/c/SKILL.md": "No header at all.",
    ".github/skills/c/assets/sample/SKILL.md": skill("sample"),
    ".github/skills/d": { link: "~/.copilot/skills/d" },
    "~/.agents/skills/a/SKILL.md": skill("a"),
    "~/.claude/skills/e": { link: "~/dotfiles/e" },
    "~/dotfiles/e/SKILL.md": skill("e"),
    "~/.copilot/skills/d/SKILL.md": skill("d"),
    ".claude/commands/git/ship it.md": "Ship.",
    ".claude/commands/README.md": "About these.",
    ".github/prompts/form.prompt.md": "---\nname: new-form\n---\nMake ${input:title:A title}.",
    "~/.codex/prompts/old.md": "Old.",
    ".codex/agents/x.toml": 'name = "explorer"\ndeveloper_instructions = """\nLook.\n"""',
    ".github/agents/csharp.agent.md": '---\nname: "C# Expert"\n---\nWrite C#.',
    "~/.claude/agents/team/reviewer.md": skill("reviewer"),
  });
  expect([names(skills), names(commands), names(agents)]).toEqual([
    ["a", "b", "c", "e", "d"],
    ["git:ship-it", "new-form", "old"],
    ["explorer", "csharp", "reviewer"],
  ]);
  expect([skills[1].body, skills[2].description, commands[1].argumentHint]).toEqual([
    "Do b well.",
    "No header at all.",
    "[title]",
  ]);
  expect([details("skipped"), details("failed")]).toEqual([
    ["~/.agents/skills/a/SKILL.md is not used, since .agents/skills/a/SKILL.md has the same name."],
    [],
  ]);
});

test("each malformed, huge or looping file gives one message, and the rest load", async () => {
  const bomb = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join("\n");
  const broken: Record<string, [Files[string], string]> = {
    ".claude/skills/binary/SKILL.md": ["\0\x01", "it is not text"],
    ".claude/skills/bomb/SKILL.md": [`---\na0: &a0 x\n${bomb}\n---\nx`, "aliases that loop or multiply"],
    ".claude/skills/deep/SKILL.md": [`---\nname: ${"[".repeat(9000)}\n---\nx`, "nests more than 32 deep"],
    ".claude/skills/empty/SKILL.md": ["", "it has no instructions"],
    ".claude/skills/huge/SKILL.md": ["x".repeat(1_100_000), "over the limit of 1 MiB"],
    ".claude/skills/open/SKILL.md": ["---\nname: open\nBody", "no closing --- line"],
    ".claude/skills/quote/SKILL.md": ['---\ndescription: "Never ends\n---\nx', 'opens a " that it does not close'],
    ".claude/skills/self": [{ link: ".claude/skills/self" }, "its symbolic links form a loop"],
    ".claude/skills/up": [{ link: ".claude" }, "a link to a folder that holds it"],
    ".claude/skills/away": [{ link: "~/private" }, "outside the workspace"],
    ".claude/commands/gone.md": [{ link: "nowhere.md" }, "a link to nothing"],
    ".claude/commands/env.md": [{ link: ".env" }, "it may hold secrets"],
    ".claude/commands/diary.md": [{ link: "~/private/SKILL.md" }, "outside the workspace"],
    ".claude/agents/turns.md": ["---\nmaxTurns: many\n---\nx", '"maxTurns" is not a whole number'],
    ".claude/agents/tools.md": ["---\ndisallowedTools: [Bash\n---\nx", "opens a [ that it does not close"],
    ".codex/agents/deep.toml": [`a = ${"[".repeat(9000)}`, "nested structures. aborting. Mend"],
    ".codex/agents/bad.toml": ['name = "a"\nmodel = ', "not valid TOML at line 2"],
  };
  const { skills, commands, agents, details } = await load({
    ...Object.fromEntries(Object.entries(broken).map(([file, [content]]) => [file, content])),
    ".claude/skills/good/SKILL.md": skill("good"),
    ".env": "TOKEN=abc",
    "~/private/SKILL.md": skill("private"),
  });
  expect(names([...skills, ...commands, ...agents])).toEqual(["good"]);
  const failed = details("failed");
  expect(failed).toHaveLength(Object.keys(broken).length);
  for (const [file, [, why]] of Object.entries(broken))
    expect(failed.find((detail) => detail.startsWith(`${file} was not read: `))).toContain(why);
});

test("an untrusted workspace gives nothing of its own, and says so", async () => {
  const files = { ".claude/skills/a/SKILL.md": skill("a"), "~/.claude/skills/b/SKILL.md": skill("b") };
  const { skills, details } = await load(files, false);
  expect([names(skills), details("skipped")]).toEqual([
    ["b"],
    [".claude/skills is not read until you trust the workspace."],
  ]);
});

test("an agent's file narrows tools and rights in each vendor's words, and widens nothing", async () => {
  const agent = (header: string) => `---\n${header}\n---\nWork.`;
  const { library } = await load({
    ".claude/agents/claude.md": agent("tools: Read, Grep, Bash, mcp__git-hub\nmodel: haiku\nmaxTurns: 5"),
    ".claude/agents/most.md": agent("disallowedTools:\n  - Edit\n  - Bash(rm *)\npermissionMode: bypassPermissions"),
    ".claude/agents/diffs.md": agent("tools: Read Bash(git diff:*)"),
    ".github/agents/docs.agent.md": agent("tools: ['Microsoft Docs/*', get-docs]"),
    ".github/agents/none.agent.md": agent("tools: []"),
    ".github/agents/pilot.agent.md": agent(
      "name: The Pilot\ntools: ['edit/editFiles', 'web/fetch', 'git-hub/list']\nmodel: ['GPT-9', 'Claude Haiku 4.5 (copilot)']",
    ),
    ".codex/agents/codex.toml": 'developer_instructions = "Work."\nsandbox_mode = "read-only"',
    ".codex/agents/wide.toml":
      'developer_instructions = "Work."\nsandbox_mode = "danger-full-access"\nmodel = "other/gpt-9"',
  });
  const all = [
    "read_file",
    "search",
    "exec_command",
    "apply_patch",
    "fetch_url",
    "mcp__git_hub__list",
    "mcp__git_hub__search",
  ];
  const permitted = ["openai/gpt-5", "anthropic/claude-haiku-4-5"];
  async function rights(name: string) {
    const found = await library.agent(name);
    return [all.filter((tool) => allowsTool(found.tools, tool)).join(" "), found.readOnly, modelOf(found, permitted)];
  }
  expect(await Promise.all(["claude", "most", "diffs", "none", "the pilot", "codex", "wide"].map(rights))).toEqual([
    ["read_file search exec_command mcp__git_hub__list mcp__git_hub__search", false, permitted[1]],
    ["read_file search fetch_url mcp__git_hub__list mcp__git_hub__search", false, undefined],
    ["read_file exec_command", true, undefined],
    ["", false, undefined],
    ["apply_patch fetch_url mcp__git_hub__list", false, permitted[1]],
    [all.join(" "), true, undefined],
    [all.join(" "), false, undefined],
  ]);
  const { tools } = await library.agent("docs");
  const outside = [`mcp__${serverPart("Microsoft Docs")}__fetch`, "mcp__any__get_docs", "mcp__Docs__fetch"];
  expect(outside.map((name) => allowsTool(tools, name))).toEqual([true, true, false]);
  expect((await library.agent("claude")).maxTurns).toBe(5);
  await expect(library.agent("nobody")).rejects.toThrow(/no agent named "nobody"\. There are: codex, wide, claude/);
});

test.for([
  ["mcp__*__search", "mcp__git__search"],
  ["*/search", "mcp__git__search"],
  ["mcp__git__*delete*", "mcp__git__delete_repo"],
])("in an agent's file, %s means only %s", ([written, meant]) => {
  const all = ["mcp__git__search", "mcp__git__delete_repo", "mcp__git_lab__list", "mcp__other__list"];
  const [allowing, denying] = [toolFilterOf([written], []).filter, toolFilterOf(undefined, [written]).filter];
  expect(all.filter((name) => allowsTool(allowing, name))).toEqual([meant]);
  expect(all.filter((name) => !allowsTool(denying, name))).toEqual([meant]);
});

test("arguments fill each vendor's placeholders once, and leave other dollars alone", async () => {
  const { commands, skills, at } = await load({
    ".claude/commands/a.md": "$0|$1|$ARGUMENTS[2]|$3|$ARGUMENTS|$HOME|$1.50|\\$0",
    ".claude/commands/b.md": "---\narguments: [issue]\n---\n$1|$2|$issue",
    ".github/prompts/c.prompt.md": "${input:name}|${input:about:A hint}|${workspaceFolder}",
    ".agents/skills/d/SKILL.md": skill("d", "awk '{print $1}' ${CLAUDE_SKILL_DIR}/x"),
  });
  const filled = (prompt: (typeof skills)[0], typed: string) => fillIn(prompt, "/ws", typed).split("\n").at(-1);
  expect(filled(commands[0], `"a b" it's $0`)).toBe(`a b|it's|$0|$3|"a b" it's $0|$HOME|$1.50|\\$0`);
  expect(filled(commands[1], "7 $&")).toBe("7|$&|7");
  expect(filled(commands[2], 'for all users name="My Form"')).toBe("My Form|for all users|/ws");
  expect(filled(skills[0], "word")).toBe(`awk '{print $1}' ${at(".agents/skills/d")}/x`);
});

test("a sentence is not spread over several inputs, and the model is told of what stays open", async () => {
  const { commands } = await load({
    ".claude/commands/a.md": "---\narguments: [pr, pr-title]\n---\n$pr|$pr-title|$pr-x|$FILE|$HOME",
    ".github/prompts/b.prompt.md": "${input:folder|docs}|${input:title}",
    ".github/prompts/c.prompt.md": "Review ${selection}.",
  });
  const [a, b, c] = commands.map((prompt) => (typed: string) => fillIn(prompt, "/ws", typed));
  expect(a('7 Title FILE="a b"')).toBe("7|Title|7-x|a b|$HOME");
  expect([commands[1].argumentHint, b("src Spike"), b("folder=src A long title")]).toEqual([
    "[folder] [title]",
    "src|Spike",
    "src|A long title",
  ]);
  expect(b("look into caching")).toMatch(/or else ask\.\n\n\$\{input:folder\|docs\}\|\$\{input:title\}$/);
  expect(c("")).toMatch(/or else ask\.\n\nReview/);
});

test("the model is told of a skill's paths, and that a forked one is for an agent", async () => {
  const { skills } = await load({
    ".claude/skills/a/SKILL.md": skill("a", "Dig.", "paths: src/**/*.{ts,tsx}, *.md\ncontext: fork\n"),
  });
  expect(skills[0].description).toBe("Only for src/**/*.{ts,tsx}, *.md. For a.");
  expect(fillIn(skills[0], "/ws")).toMatch(/^If you have the agent tool[^]*Dig\.$/);
});
