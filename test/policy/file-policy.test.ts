import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { FilePolicy } from "../../src/policy/file-policy.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";

afterEach(() => void vi.unstubAllEnvs());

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

test("in a workspace that is the home folder, a listing or search asks nothing and leaves credentials out", async () => {
  const owner = await startOwner({ "approvals.policy": "never" });
  vi.stubEnv("HOME", owner.cwd);
  mkdirSync(path.join(owner.cwd, ".kube"));
  for (const file of [".kube/config", ".pgpass", "notes"]) writeFileSync(path.join(owner.cwd, file), "planted");
  const thread = await owner.newThread();
  const { text } = await thread.run(`text(await tools.list_files());
    text((await tools.search({ pattern: "planted" })).map(({ path }) => path));
    await tools.read_file({ path: ".kube/config" }).catch(({ message }) => text(message))`);
  expect(text.split("\n")).toEqual(['[".pgpass","notes"]', '["notes"]', expect.stringMatching(/^Denied.*credentials/)]);
});
