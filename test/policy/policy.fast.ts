import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Grants, keyOf, type ThreadGrant } from "../../src/policy/grants.ts";
import { Policy, type Proposal, type ToolPermission } from "../../src/policy/policy.ts";
import { WorkspaceScope } from "../../src/policy/workspace-scope.ts";
import type { Access } from "../../src/protocol/app/access.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { type ThreadOptions, threadSettings } from "../../src/protocol/app/thread-options.ts";
import { PARSER_BIN } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";

const RULES = `prefix_rule(["allowed"])
prefix_rule(["prompted"], "prompt")
prefix_rule(["forbidden"], "forbidden")
network_rule("allowed.invalid", "https", "allow")
network_rule("forbidden.invalid", "https", "forbidden")`;

/** Gives a proposal for the workspace at `cwd`. */
type Propose = (cwd: string) => Proposal;

const read =
  (file: string): Propose =>
  (cwd) => ({ action: { kind: "read", path: path.join(cwd, file) } });
const write =
  (...files: string[]): Propose =>
  (cwd) => ({ action: { kind: "write", paths: files.map((file) => path.join(cwd, file)) } });
const command =
  (text: string, unconfined = false): Propose =>
  (cwd) => ({
    action: { kind: "command", command: text, cwd, unconfined },
    shell: { argv: ["/bin/bash", "-c", text] },
  });
const input =
  (program: string, text: string, unconfined = false): Propose =>
  () => ({
    action: { kind: "input", text, command: program, unconfined },
    shell: { argv: ["/bin/bash", "-c", program] },
  });
const reach =
  (access: Access, fetching = false): Propose =>
  () => ({ action: { kind: "access", access, command: "curl" }, fetching });
const host = (name: string, fetching = false) => reach({ type: "network", host: name, protocol: "https" }, fetching);
const tool =
  (approval: ToolPermission["approval"], readOnly = false): Propose =>
  () => ({
    action: { kind: "tool", server: "tracker", tool: "label", input: "{}" },
    permission: { approval, why: "Its entry says so.", readOnly, identity: "first" },
  });

interface Situation {
  options?: ThreadOptions;
  isTrusted?: boolean;
  hasSandbox?: boolean;
  /** The person has allowed this very action for the thread. */
  isGranted?: boolean;
  isInspection?: boolean;
}

function openPolicy(rules = RULES) {
  const { home, cwd } = scratchFolders();
  mkdirSync(path.join(home, "rules"), { recursive: true });
  writeFileSync(path.join(home, "rules/default.rules"), rules);
  let situation: Situation = {};
  const isTrusted = () => situation.isTrusted ?? true;
  const workspace = new WorkspaceScope(cwd, { home, binDir: PARSER_BIN, hidden: [], isTrusted });
  const granted = new Map<string, ThreadGrant>();
  const grants = new Grants(workspace.boundaries, granted, (grant) => granted.set(keyOf(grant), grant));
  const policy = new Policy(workspace, grants, async () => situation.hasSandbox ?? true, {
    whyNotCovered: async ([path = ""]) => (path.endsWith("saved") ? undefined : { path, why: "It is too large." }),
    whyOnlyStaged: async () => undefined,
  });

  async function rule(propose: Propose, given: Situation = {}) {
    situation = given;
    const settings = threadSettings(Settings.parse({}), given.options ?? {});
    const rule = () => policy.rule(propose(cwd), settings, given.isInspection ?? false);
    if (given.isGranted) grants.allowInThread((await rule()).action);
    return rule();
  }
  return { rule, grants, forgetGrants: () => granted.clear() };
}

const COLUMNS: Record<string, Situation> = {
  usual: {},
  readOnly: { options: { sandbox: "read-only" } },
  fullAccess: { options: { sandbox: "danger-full-access" } },
  noSandbox: { hasSandbox: false },
  askAlways: { options: { "approvals.policy": "untrusted" } },
  askNever: { options: { "approvals.policy": "never" } },
  granted: { isGranted: true },
  // The gate makes the sandbox read-only in plan mode, and for Guardian, who also cannot ask.
  plan: { options: { plan: true, sandbox: "read-only" }, isGranted: true },
  guardian: { options: { sandbox: "read-only", "approvals.policy": "never" }, isInspection: true },
  untrusted: { options: { sandbox: "danger-full-access" }, isTrusted: false, isGranted: true },
};
const SIGNS = { allow: "yes", ask: "ask", refuse: "no" };

// oxfmt-ignore
test.for<[string, Propose, string]>([
  //                                                                   usual readOnly fullAccess noSandbox askAlways askNever granted plan guardian untrusted
  ["a read in the workspace",       read("a"),                        "yes   yes      yes        yes       yes       yes      yes     yes  yes      yes"],
  ["a read outside it",             read("../a"),                     "ask   ask      yes        ask       ask       no       yes     yes  no       yes"],
  ["a read of secrets",             read(".env"),                     "ask   ask      yes        ask       ask       no       yes     yes  no       yes"],
  ["a read of our own data",        read("../home/a"),                "ask   ask      yes        ask       ask       no       ask     ask  no       yes"],
  ["an edit in the workspace",      write("a"),                       "yes   ask      yes        yes       ask       yes      yes     no   no       no"],
  ["an edit that reaches outside",  write("a", "../a"),               "ask   ask      yes        ask       ask       no       yes     no   no       no"],
  ["an edit of a git hook",         write(".git/hooks/a"),            "ask   ask      yes        ask       ask       no       yes     no   no       no"],
  ["a command with no rule",        command("make"),                  "yes   yes      yes        ask       ask       yes      yes     yes  yes      no"],
  ["a command that only reads",     command("ls"),                    "yes   yes      yes        yes       ask       yes      yes     yes  yes      no"],
  ["a command that destroys",       command("rm -rf a"),              "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["one that undo covers",          command("rm -rf saved"),          "yes   yes      ask        ask       ask       yes      yes     no   yes      no"],
  ["one that drops a stash",        command("git stash drop"),        "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["an allowed command",            command("allowed"),               "yes   yes      yes        yes       yes       yes      yes     yes  yes      no"],
  ["a prompted command",            command("prompted"),              "ask   ask      ask        ask       ask       no       yes     yes  no       no"],
  ["a forbidden command",           command("forbidden"),             "no    no       no         no        no        no       no      no   no       no"],
  ["leaving the sandbox",           command("allowed", true),         "ask   ask      yes        yes       ask       no       yes     no   no       no"],
  ["Ctrl+C",                        input("cat", "\x03"),             "yes   yes      yes        yes       yes       yes      yes     yes  yes      yes"],
  ["input in the sandbox",          input("cat", "make\n"),           "yes   yes      yes        yes       ask       yes      yes     no   yes      no"],
  ["input outside it",              input("cat", "make\n", true),     "ask   ask      yes        ask       ask       no       yes     no   no       no"],
  ["input to a shell",              input("sh", "make\n"),            "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["forbidden input",               input("cat", "forbidden\n"),      "no    no       no         no        no        no       no      no   no       no"],
  ["a command's host",              host("other.invalid"),            "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["a command's allowed host",      host("allowed.invalid"),          "yes   yes      yes        yes       yes       yes      yes     no   no       no"],
  ["a command's port",              reach({ type: "port", port: 1 }), "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["a fetch",                       host("other.invalid", true),      "ask   ask      yes        ask       ask       no       yes     yes  no       no"],
  ["a fetch from a forbidden host", host("forbidden.invalid", true),  "no    no       no         no        no        no       no      no   no       no"],
  ["an allowed tool",               tool("allow"),                    "yes   yes      yes        yes       yes       yes      yes     no   yes      no"],
  ["a tool that asks",              tool("ask"),                      "ask   ask      ask        ask       ask       no       yes     no   no       no"],
  ["one that asks and only reads",  tool("ask", true),                "ask   ask      ask        ask       ask       no       yes     yes  no       no"],
  ["a denied tool",                 tool("deny", true),               "no    no       no         no        no        no       no      no   no       no"],
])("%s has its ruling in every situation", async ([, propose, row]) => {
  const { rule, forgetGrants } = openPolicy();
  const signs = row.split(/ +/);
  const rulings: Record<string, string> = {};
  for (const [name, situation] of Object.entries(COLUMNS)) {
    forgetGrants();
    rulings[name] = SIGNS[(await rule(propose, situation)).verdict.kind];
  }
  expect(rulings).toEqual(Object.fromEntries(Object.keys(COLUMNS).map((name, at) => [name, signs[at]])));
});

test("a ruling says whether a command will really be confined", async () => {
  const { rule } = openPolicy();
  const situations = [COLUMNS.usual, COLUMNS.fullAccess, COLUMNS.noSandbox];
  const actions = [];
  for (const situation of situations) actions.push((await rule(command("make"), situation)).action);
  expect(actions).toMatchObject([{ unconfined: false }, { unconfined: true }, { unconfined: true }]);
});

test("with no sandbox, plan mode runs only a command whose text shows that it reads", async () => {
  const { rule } = openPolicy();
  const situation = { ...COLUMNS.plan, hasSandbox: false };
  expect((await rule(command("ls"), situation)).verdict.kind).toBe("allow");
  expect((await rule(command("allowed"), situation)).verdict.kind).toBe("refuse");
});

test("a grant holds under the never policy, and covers only what was allowed", async () => {
  const { rule } = openPolicy();
  await rule(write("../a"), COLUMNS.granted);
  await rule(command("prompted"), COLUMNS.granted);

  const kinds = [];
  for (const propose of [
    write("../a", "inside"),
    command("prompted"),
    write("../a", "../b"),
    read("../a"),
    command("prompted x"),
    command("prompted", true),
  ])
    kinds.push((await rule(propose, COLUMNS.askNever)).verdict.kind);
  expect(kinds).toEqual(["allow", "allow", "refuse", "refuse", "refuse", "refuse"]);
});

test.for([
  ["a read", read("../a")],
  ["a command", command("prompted")],
  ["a host", host("other.invalid")],
  ["an edit", write("../a")],
] as const)("%s that was allowed for the thread is still refused to Guardian", async ([, propose]) => {
  const { rule } = openPolicy();
  expect((await rule(propose, { ...COLUMNS.guardian, isGranted: true })).verdict.kind).toBe("refuse");
});

test("a port that is allowed for the workspace needs no grant of the thread's", async () => {
  const { rule, grants } = openPolicy();
  grants.allowInWorkspace({ type: "port", port: 1 });
  expect((await rule(reach({ type: "port", port: 1 }))).verdict).toEqual({
    kind: "allow",
    why: "You allowed it for this workspace.",
  });
  expect((await rule(reach({ type: "port", port: 2 }))).verdict.kind).toBe("ask");
});

test("while a rules file is broken, no grant or mode stands in for the person", async () => {
  const { rule } = openPolicy("prefix_rule(");
  const { verdict } = await rule(command("make"), { ...COLUMNS.fullAccess, isGranted: true });
  expect(verdict).toMatchObject({ kind: "ask", personOnly: true });
});
