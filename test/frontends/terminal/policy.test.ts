import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { binDir, rule, withRules } from "../../policy/rules/support.ts";

function terminal(rules?: string) {
  const scratch = withRules(rules);
  const env = { CODE_MODE_HOME: scratch.home, CODEX_HOME: path.join(scratch.root, "codex") };
  const policy = (...args: string[]) =>
    spawnSync(path.join(binDir, "code-mode"), ["policy", ...args], { cwd: scratch.workspace, env, encoding: "utf8" });
  return { ...scratch, policy };
}

test("check prints Codex's shape from the named files alone", () => {
  const { write, policy } = terminal(rule("forbidden", "make"));
  const a = write("a.rules", rule("allow", "helm"));
  const b = write("b.rules", 'prefix_rule(["helm", "upgrade"], "prompt", justification="It deploys.")');
  const { status, stdout, stderr } = policy(
    "check",
    "--rules",
    a,
    "--rules",
    b,
    "--",
    "sh",
    "-c",
    "/bin/helm upgrade 'x'",
  );
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toEqual({
    decision: "prompt",
    matchedRules: [
      { prefixRuleMatch: { matchedPrefix: ["helm"], decision: "allow", resolvedProgram: "/bin/helm" } },
      {
        prefixRuleMatch: {
          matchedPrefix: ["helm", "upgrade"],
          decision: "prompt",
          resolvedProgram: "/bin/helm",
          justification: "It deploys.",
        },
      },
    ],
  });
  expect(stderr).toContain("b.rules:1");
  expect(policy("check", "--rules", a, "--", "make", "--help").stdout).toBe('{"matchedRules":[]}\n');
});

test("with no files named, check reads the user's and the folder's", () => {
  const { write, policy } = terminal(rule("allow", "make"));
  write("workspace/.codex/rules/a.rules", rule("forbidden", "make", "deploy"));
  expect(JSON.parse(policy("check", "--", "make").stdout).decision).toBe("allow");
  expect(JSON.parse(policy("check", "--", "make", "deploy").stdout).decision).toBe("forbidden");
});

test("a broken or missing file exits with 1 and its place, and bad usage with 2", () => {
  const { policy } = terminal("\noops()");
  expect(policy("check", "--", "ls")).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("default.rules:2:1: oops"),
  });
  expect(policy("check", "--rules", "gone.rules", "--", "ls")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("gone.rules"),
  });
  expect([policy("check").status, policy().status, policy("check", "--nope", "ls").status]).toEqual([2, 2, 2]);
});

test("import overwrites nothing, never lifts the sandbox, names broken files, and can be repeated", async () => {
  const { home, write, policy, judge } = terminal(rule("allow", "mine"));
  expect(policy("import")).toMatchObject({ status: 0, stdout: expect.stringContaining("no rules files") });
  write("codex/rules/default.rules", rule("allow", "theirs"));
  write("codex/rules/outside-sandbox.rules", rule("allow", "docker"));
  write("codex/rules/team.rules", rule("ask", "helm"));

  expect(policy("import")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`${home}/rules/team.rules:1:1`),
  });
  expect(policy("import").stdout.match(/already/g)).toHaveLength(3);
  expect(readdirSync(path.join(home, "rules")).sort()).toEqual([
    "default.codex.rules",
    "default.rules",
    "outside-sandbox.codex.rules",
    "team.rules",
  ]);
  expect(readFileSync(path.join(home, "rules/default.rules"), "utf8")).toBe(rule("allow", "mine"));
  expect(await judge("theirs")).toMatchObject({ decision: "allow" });
  expect(await judge("docker")).toMatchObject({ decision: "allow", unconfined: false });
});
