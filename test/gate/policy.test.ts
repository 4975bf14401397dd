import { expect, test } from "vitest";
import { decide } from "../../src/gate/policy.ts";
import type { Action } from "../../src/protocol/approvals.ts";
import { Settings } from "../../src/protocol/settings.ts";

const boundaries = { workspace: "/repo", home: "/repo/data" };
const read = (path): Action => ({ kind: "read", path });
const write = (path): Action => ({ kind: "write", path });
const command: Action = { kind: "command", command: "ls", cwd: "/repo" };

test.each([
  [read("/repo"), {}, "allow"],
  [read("/repo/..dots/a"), {}, "allow"],
  [read("/repo/.git/HEAD"), {}, "allow"],
  [read("/repo/.env.example"), {}, "allow"],
  [write("/repo/src/a.ts"), {}, "allow"],
  [write("/repo/.gitignore"), {}, "allow"],
  [command, {}, "ask"],
  [read("/"), {}, "ask"],
  [read("/repo-other/a"), {}, "ask"],
  [read("/repo/data/threads/x"), {}, "ask"],
  [read("/repo/api/.env"), {}, "ask"],
  [read("/repo/.ENV.local"), {}, "ask"],
  [write("/repo/vendor/.GIT/config"), {}, "ask"],
  [write("/repo/.vscode/tasks.json"), {}, "ask"],
  [write("/repo/a.code-workspace"), {}, "ask"],
  [read("/repo/a"), { sandbox: "read-only" }, "allow"],
  [write("/repo/a"), { sandbox: "read-only" }, "ask"],
  [read("/repo/a"), { "approvals.policy": "untrusted" }, "allow"],
  [write("/repo/a"), { "approvals.policy": "untrusted" }, "ask"],
  [command, { sandbox: "danger-full-access" }, "allow"],
  [write("/etc/a"), { sandbox: "danger-full-access" }, "allow"],
  [command, { sandbox: "danger-full-access", "approvals.policy": "untrusted" }, "ask"],
])("%j with %j: %s", (action, settings, verdict) => {
  expect(decide(action, boundaries, Settings.parse(settings)).kind).toBe(verdict);
});
