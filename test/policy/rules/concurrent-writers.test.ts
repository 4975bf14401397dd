import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { withRules } from "./support.ts";

test("several processes add rules at once and none is lost", async () => {
  const { home, workspace, files } = withRules("# no final newline");
  const module = path.resolve(import.meta.dirname, "../../../src/policy/rules/rule-files.ts");
  const writer = `const files = new (require(${JSON.stringify(module)}).RuleFiles)(${JSON.stringify({ home, workspace })});
    for (let at = 0; at < 100; at++) files.allowPrefix([process.argv[1], String(at)], { unconfined: false });`;
  await Promise.all(["a", "b", "c"].map((name) => promisify(execFile)(process.execPath, ["-e", writer, name])));
  expect((await files.current()).problems).toEqual([]);
  expect(readFileSync(path.join(home, "rules/default.rules"), "utf8").match(/^prefix_rule/gm)).toHaveLength(300);
});
