import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { RuleFiles } from "../../../src/policy/rules/rule-files.ts";
import { PARSER_BIN } from "../../support/memory-owner.ts";

export const binDir = path.resolve(import.meta.dirname, "../../../dist/bin");

export const rule = (decision: string, ...pattern: (string | string[])[]) =>
  `prefix_rule(pattern=${JSON.stringify(pattern)}, decision="${decision}")\n`;

/** A scratch home and workspace, with `rules` as the user's default.rules. */
export function withRules(rules?: string) {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-rules-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const [home, workspace] = [path.join(root, "home"), path.join(root, "workspace")];
  mkdirSync(workspace);
  function write(name: string, content: string | Buffer) {
    const file = path.join(root, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }
  if (rules !== undefined) write("home/rules/default.rules", rules);
  const trust = { granted: true };
  const files = new RuleFiles({ home, binDir: PARSER_BIN, workspace, trusted: () => trust.granted });
  const judge = async (script: string, suggested?: string[], cwd?: string) =>
    (await files.current()).judge(["/bin/bash", "-lc", script], suggested, cwd);
  const decide = async (script: string) => (await judge(script)).decision;
  return { root, home, workspace, trust, files, write, judge, decide };
}
