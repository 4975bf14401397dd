import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { PAGES, ROOT, tokensOf } from "./pages.ts";

const { commands, configuration } = manifest.contributes;

test("the reference is up to date", () => {
  const fresh = execFileSync(process.execPath, ["scripts/reference.ts", "--print"], { cwd: ROOT, encoding: "utf8" });
  const saved = readFileSync(path.join(ROOT, "docs/reference.md"), "utf8");
  expect(saved, "docs/reference.md is stale. Run: npx node scripts/reference.ts").toBe(fresh);
});

test.for(PAGES)("the settings and commands that %s names exist", (page) => {
  const mentions = (type: string, prefix: string): string[] =>
    tokensOf(page, type).flatMap(({ text }) => (text.startsWith(prefix) ? text.replace(/\s+/g, " ") : []));
  const known = [
    "codeMode.baseUrl.PROVIDER",
    ...Object.keys(configuration.properties),
    ...commands.map(({ command }) => command),
    ...commands.map(({ title }) => `Code Mode: ${title}`),
  ];
  const named = [...mentions("codespan", "codeMode."), ...mentions("strong", "Code Mode: ")];
  expect(named.filter((name) => !known.includes(name))).toEqual([]);
});
