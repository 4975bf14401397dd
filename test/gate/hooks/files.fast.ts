import { mkdirSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseHookFile } from "../../../src/gate/hooks/hook-file.ts";
import type { Hook, HookSource } from "../../../src/gate/hooks/hook.ts";
import { Matcher, meetsCondition } from "../../../src/gate/hooks/matcher.ts";
import { outcomeOf } from "../../../src/gate/hooks/outcome.ts";
import { mayMatch } from "../../../src/gate/hooks/tool-views.ts";
import type { HookedCall } from "../../../src/gate/hooks/view.ts";
import { WorkspaceHooks } from "../../../src/gate/hooks/workspace-hooks.ts";
import { toolNamer } from "../../../src/mcp/names.ts";
import { outsideAction } from "../../../src/mcp/outside.ts";
import { withHome } from "../../../src/os/paths.ts";
import { whyConfined } from "../../../src/policy/workspace-code.ts";
import { WorkspaceScope } from "../../../src/policy/workspace-scope.ts";
import { CLAUDE, hookFile, OWN, scratchMachine } from "./support.ts";

const SOURCE: HookSource = { file: "/p/hooks.json", dialect: "claude", project: "/p", owner: "workspace" };
const parse = (value: unknown) => parseHookFile(typeof value === "string" ? value : JSON.stringify(value), SOURCE);
const GOOD = hookFile(["Stop", "", "make check"]);

function hooksIn(files: Record<string, string>, folders = ["work space"]) {
  const place = scratchMachine(files);
  const environment = { home: place.at("user/.code-mode"), binDir: "", hidden: [], isTrusted: () => true };
  const workspaceFolders = () => folders.map((name) => place.at(name));
  const workspace = new WorkspaceScope(place.at(folders[0]), { ...environment, workspaceFolders });
  return { place, hooks: new WorkspaceHooks(workspace) };
}

describe("files", () => {
  test("every product's places are read, and only the person's own file needs no confirming", () => {
    const theirs = [
      "user/.claude/settings.json",
      "user/.codex/hooks.json",
      "user/.copilot/hooks/a.json",
      CLAUDE,
      ...[".claude/settings.local.json", ".codex/hooks.json", ".github/hooks/a.json"].map(
        (name) => `work space/${name}`,
      ),
    ];
    const { place, hooks } = hooksIn(Object.fromEntries([OWN, ...theirs].map((name) => [name, GOOD])));
    expect(hooks.list().hooks.map(({ source, choice }) => [source, choice])).toEqual([
      [place.at(OWN), "sandbox"],
      ...theirs.map((name) => [place.at(name), null]),
    ]);
  });

  test("the person's own file needs confirming if it leads into the workspace, where the agent can write it", () => {
    const { place, hooks } = hooksIn({ "work space/dotfiles.json": GOOD, "user/.code-mode/rules/none": "" });
    symlinkSync(place.at("work space/dotfiles.json"), place.at(OWN));
    expect(hooks.list().hooks).toMatchObject([{ choice: null, whyConfined: "the workspace lists it" }]);
  });

  test("a confirmation outlives a file's layout and its other entries, but no change to its own", () => {
    const { place, hooks } = hooksIn({ [CLAUDE]: GOOD });
    const [{ id }] = hooks.list().hooks;
    hooks.choose(id, "unconfined");
    const both = JSON.parse(hookFile(["Stop", "", "other"], ["Stop", "", "make check"]));
    place.write(CLAUDE, `\uFEFF// Ours\r\n${JSON.stringify(both, null, 2).replaceAll("\n", "\r\n")}`);
    expect(hooks.list().hooks.map(({ choice }) => choice)).toEqual([null, "unconfined"]);
    place.write(CLAUDE, hookFile(["Stop", "", "make check", { env: { MAKEFILES: "x" } }]));
    expect(hooks.list().hooks.map(({ choice }) => choice)).toEqual([null]);
    expect(() => hooks.choose(id, "sandbox")).toThrow(/No hook has the id/);
  });

  test.for([
    ["broken", '{"hooks": {', /is not valid JSON: .* on line 1/],
    ["huge", " ".repeat(2 ** 20 + 1), /is larger than 1 MiB/],
    ["deeply nested", "[".repeat(100_000), /is nested too deeply/],
    ["a list", "[]", /^Invalid file/],
    ["without its key", '{"Stop": []}', /Put each event under the key "hooks"/],
    ["too long", JSON.stringify({ hooks: { Stop: Array(101).fill({ command: "x" }) } }), /more than 100 hooks/],
    ["a loop of links", (file: string) => symlinkSync(file, file), /loop/],
    ["a folder", (file: string) => mkdirSync(file), /folder/],
  ] as const)("a file that is %s gives one message, and the rest load", ([, content, message]) => {
    const { place, hooks } = hooksIn({ [OWN]: GOOD, "work space/.claude/none": "" });
    if (typeof content === "string") place.write(CLAUDE, content);
    else content(place.at(CLAUDE));
    const { hooks: loaded, skipped } = hooks.list();
    expect(loaded).toHaveLength(1);
    expect(skipped).toMatchObject([{ why: expect.stringMatching(message), isFault: true }]);
    expect(skipped[0].why).toContain(place.at(CLAUDE));
  });

  test("hooks in Codex's config.toml are listed as skipped, and its other tables are not", () => {
    const { place, hooks } = hooksIn({
      "user/.codex/config.toml": '[hooks.state."a"]\nenabled = true',
      "work space/.codex/config.toml": 'model = "any"\r\n[[hooks.Stop]]\r\n',
    });
    expect(hooks.list().skipped).toMatchObject([{ source: place.at("work space/.codex/config.toml"), isFault: false }]);
  });

  test("hooks in the window's other folders are listed as skipped", () => {
    const files = { [CLAUDE]: GOOD, "api/.codex/hooks.json": GOOD, "api/.claude/settings.json": '{"model": "any"}' };
    const { place, hooks } = hooksIn(files, ["work space", "api"]);
    expect(hooks.list()).toMatchObject({
      hooks: [{ source: place.at(CLAUDE) }],
      skipped: [{ source: place.at("api/.codex/hooks.json"), why: expect.stringContaining("another folder") }],
    });
  });

  const PLACES = {
    own: OWN,
    user: "user/.claude/settings.json",
    project: CLAUDE,
    local: "work space/.claude/settings.local.json",
    codex: "work space/.codex/hooks.json",
    copilotUser: "user/.copilot/hooks/a.json",
    copilot: "work space/.github/copilot/settings.json",
    copilotA: "work space/.github/hooks/a.json",
    copilotB: "work space/.github/hooks/b.json",
  };
  test.for<[Record<string, boolean>, string]>([
    [{ user: true }, "user project local"],
    [{ project: true }, "project"],
    [{ local: true }, "project local"],
    [{ user: true, local: false }, "user"],
    [{ copilot: true, copilotA: false }, "copilot copilotA copilotB"],
    [{ copilotA: true }, "copilotA"],
  ])("disableAllHooks in %j switches off: %s", ([flags, off]) => {
    const text = (name: string) => JSON.stringify({ ...JSON.parse(GOOD), disableAllHooks: flags[name] });
    const { place, hooks } = hooksIn(Object.fromEntries(Object.keys(PLACES).map((name) => [PLACES[name], text(name)])));
    const { hooks: running, skipped } = hooks.list();
    expect(skipped.map(({ source }) => source)).toEqual(off.split(" ").map((name) => place.at(PLACES[name])));
    expect(running.length + skipped.length).toBe(Object.keys(PLACES).length);
  });

  test("in a workspace that is the home folder, its local settings cannot switch off the person's hooks", () => {
    const files = { [PLACES.user]: GOOD, "user/.claude/settings.local.json": '{"disableAllHooks": true}' };
    expect(hooksIn(files, ["user"]).hooks.list()).toMatchObject({ hooks: [{}], skipped: [] });
  });

  test("an entry that is faulty or of another kind is skipped alone", () => {
    const { hooks, skipped } = parse({
      hooks: {
        Notification: [{ hooks: [{ command: "say" }] }],
        PreToolUse: [
          { matcher: "(", hooks: [{ command: "a" }] },
          { matcher: "Bash", hooks: "b" },
          { hooks: [{ type: "prompt" }, { command: "c", timeout: -1 }, {}, { command: "d", timeout: "5", if: null }] },
        ],
      },
    });
    expect(hooks).toMatchObject([{ command: "d", timeoutSeconds: 5 }]);
    expect(skipped.map(({ why, isFault }) => [isFault, why])).toEqual([
      [false, expect.stringContaining("There is no such event here")],
      [true, expect.stringContaining("hooks: Invalid input")],
      [true, expect.stringContaining("matcher: Invalid regular expression")],
      [true, expect.stringContaining("timeout: ")],
      [true, expect.stringContaining('Give it a "command"')],
      [false, expect.stringContaining("its type is prompt")],
    ]);
  });

  test("Copilot's spelling, and a program with its arguments, are read", () => {
    const exec = { command: "${CLAUDE_PROJECT_DIR}/run", args: ["it's $(x)"] };
    const { hooks } = parse({ hooks: { agentStop: [{ bash: "a", cwd: "sub" }], Stop: [{ hooks: [exec] }] } });
    expect(hooks).toMatchObject([
      { event: "Stop", dialect: "copilot", script: "a", cwd: "/p/sub", timeoutSeconds: 30 },
      { event: "Stop", dialect: "claude", script: `"\${CLAUDE_PROJECT_DIR}/run" "it's \\$(x)"`, timeoutSeconds: 600 },
    ]);
  });

  test.skipIf(process.platform === "win32")("an entry for PowerShell is not run in another shell", () => {
    const { hooks, skipped } = parse(hookFile(["PreToolUse", "", "& ./guard.ps1", { shell: "powershell" }]));
    expect([hooks, skipped]).toMatchObject([[], [{ why: "It has no command for this system." }]]);
  });

  test("any damage to a file gives hooks, skipped entries or an error that names it", () => {
    const text = hookFile(
      ["PreToolUse", "Edit|Write", "a", { timeout: 5, env: { A: "b" }, args: ["c"] }],
      ["Stop", "", "d"],
    );
    const tokens = text.match(/"[^"]*"|./g) as string[];
    const values = ["null", "0", '""', '"__proto__"', "[]", "{}", "true", ""];
    const [hooks, errors]: [Hook[], unknown[]] = [[], []];
    for (const at of tokens.keys())
      for (const value of values) {
        try {
          hooks.push(...parse(tokens.with(at, value).join("")).hooks);
        } catch (error) {
          errors.push(error);
        }
      }
    for (const error of errors)
      expect(error).toMatchObject({ code: "invalid_input", message: expect.stringContaining(SOURCE.file) });
    expect(hooks.filter(({ script, timeoutSeconds }) => !script || !(timeoutSeconds > 0))).toEqual([]);
  });
});

test.for([
  ["", "Bash", true],
  ["*", "Bash", true],
  ["Edit|Write", "Write", true],
  ["edit, write", "Write", true],
  ["Edit", "NotebookEdit", false],
  ["mcp__tracker__.*", "mcp__tracker__search", true],
  ["^(?!Read$)", "Read", false],
  ["^(.*)*(.*)*!$", "mcp__a_server_with_a_long_name__and_a_long_tool_name", true],
] as const)("the matcher %j for %s is %s", ([text, name, matches]) => {
  expect(new Matcher(text, false).matches(name, ["read_file"])).toBe(matches);
});

test.for([
  ["Bash(git push *)", "Bash", { command: "npm test && CI=1 git push" }, true],
  ["Bash(git push:*)", "Bash", { command: "git pushy" }, false],
  ["Bash(git push *)", "Read", {}, false],
  ["Edit(*.ts)", "Write", { file_path: "/p/src/a.ts" }, true],
  ["Edit(src/**/*.ts)", "Edit", { file_path: "/p/test/a.ts" }, false],
  ["Read(~/.ssh/**)", "Read", { file_path: "~/.ssh/config" }, true],
  ["Read(~/.ssh/**)", "Read", { file_path: "/p/.ssh/config" }, false],
  ["Edit(migrations/)", "Edit", { file_path: "/p/migrations/1.sql" }, true],
  ["Edit(/src/gen)", "Edit", { file_path: "/p/src/gen/a.ts" }, true],
  ["Edit(src/gen)", "Edit", { file_path: "/p/src/general.ts" }, false],
  ["mcp__tracker", "mcp__tracker__delete", {}, true],
  ["mcp__tracker__*", "mcp__tracker__delete", {}, true],
  ["mcp__track", "mcp__tracker__delete", {}, false],
] as const)("the condition %s for %s %j is %s", ([condition, tool, input, isMet]) => {
  const inFull = "file_path" in input ? { file_path: withHome(input.file_path) } : input;
  expect(meetsCondition(condition, tool, inFull, "/p")).toBe(isMet);
});

test.for([
  ["PreToolUse", 2, '{"permissionDecision": "allow"}', { block: "why" }],
  ["PreToolUse", 0, 'A banner\n{"hookSpecificOutput": {"permissionDecision": "DENY"}}', { block: "" }],
  ["PreToolUse", 0, '{"decision": "never"}', { failure: expect.stringContaining("decision"), isUnanswered: true }],
  ["PreToolUse", 0, 'A banner\n{\n  "hookSpecificOutput": {\n    "permissionDecision": "deny"\n  }\n}', { block: "" }],
  ["PreToolUse", 0, "Plain text", {}],
  ["PreToolUse", 1, "", { failure: "failed with exit code 1.\nwhy", isUnanswered: false }],
  ["preToolUse", 1, "", { block: "why" }],
  ["preToolUse", 0, '{"type": "progress"}\n{\n"modifiedArgs": {"a": 1}\n}', { rewritten: { a: 1 } }],
  ["SessionStart", 0, '{"name": "app"}', { context: '{"name": "app"}' }],
  ["SessionStart", 2, "", { failure: "failed with exit code 2.\nwhy", isUnanswered: false }],
] as const)("a %s hook that exits with %d and prints %j", ([event, code, stdout, outcome]) => {
  const [hook] = parse({ hooks: { [event]: [{ command: "x" }] } }).hooks;
  expect(outcomeOf(hook, { code, stdout, stderr: "why\n" })).toEqual(outcome);
});

test("a guard of Copilot's that fails denies, with its exit code, unless the sandbox was in its way", () => {
  const [hook] = parse({ hooks: { preToolUse: [{ command: "x" }] } }).hooks;
  const exit = { code: 1, stdout: "", stderr: "" };
  expect(outcomeOf(hook, exit).block).toContain("exited with code 1");
  expect(outcomeOf(hook, { ...exit, wasHindered: true })).toEqual({ failure: expect.any(String), isUnanswered: true });
});

test.for([
  ["/work/app/sub", ["lint"], "it starts in the workspace"],
  ["/", ["node", "--import=/work/app/a.js"], "it names a file in the workspace"],
  ["/work", ["sh -c 'cd app; make'"], "it names a file in the workspace"],
  ["/opt", ["node", "/work/application/a.js"], undefined],
] as const)("a program in %s with %j is confined because %s", ([cwd, words, why]) => {
  expect(whyConfined({ isListedByWorkspace: false, cwd, words }, ["/work/app"])).toBe(why);
});

test.for(["claude", "codex", "copilot"] as const)(
  "a matcher of %s's finds a tool whose name was shortened",
  (dialect) => {
    const long = `${"very_".repeat(12)}delete`;
    const call = { tool: `mcp__git__${toolNamer("mcp__git__").of(long)}`, plan: outsideAction("git", long, {}) };
    const matches = (text: string) =>
      mayMatch({ dialect, matcher: new Matcher(text, dialect === "copilot") } as Hook, call as HookedCall);
    expect([`mcp__git__${long}`, "mcp__.*delete", call.tool, "mcp__.*list"].map(matches)).toEqual([
      true,
      true,
      true,
      false,
    ]);
  },
);
