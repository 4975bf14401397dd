import path from "node:path";
import { expect, test } from "vitest";
import { FilePolicy } from "../../src/policy/file-policy.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { scratchFolders } from "../support/owner.ts";

test.each([
  ["read", ".", {}, "allow"],
  ["read", "..dots/a", {}, "allow"],
  ["read", ".git/HEAD", {}, "allow"],
  ["read", ".env.example", {}, "allow"],
  ["write", "src/a.ts", {}, "allow"],
  ["write", ".gitignore", {}, "allow"],
  ["read", "..", {}, "ask"],
  ["read", "../workspace-other/a", {}, "ask"],
  ["read", "../home/threads/x", {}, "ask"],
  ["read", "api/.env", {}, "ask"],
  ["read", ".ENV.local", {}, "ask"],
  ["write", "prod.env", {}, "ask"],
  ["write", "vendor/.GIT/config", {}, "ask"],
  ["write", ".vscode/tasks.json", {}, "ask"],
  ["write", ".code-mode/rules/a.rules", {}, "ask"],
  ["write", "a.code-workspace", {}, "ask"],
  ["read", "a", { sandbox: "read-only" }, "allow"],
  ["write", "a", { sandbox: "read-only" }, "ask"],
  ["read", "a", { "approvals.policy": "untrusted" }, "allow"],
  ["write", "a", { "approvals.policy": "untrusted" }, "ask"],
  ["write", "../a", { sandbox: "danger-full-access" }, "allow"],
  ["write", "a", { sandbox: "danger-full-access", "approvals.policy": "untrusted" }, "ask"],
] as const)("%s %s with %j: %s", (kind, target, settings, verdict) => {
  const { cwd, home } = scratchFolders();
  const policy = new FilePolicy({ workspace: cwd, home });
  expect(policy.decide(kind, path.join(cwd, target), Settings.parse(settings)).kind).toBe(verdict);
});
