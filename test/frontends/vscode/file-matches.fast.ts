import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { expect, onTestFinished, test } from "vitest";
import { matchFiles } from "../../../src/frontends/vscode/composer/file-matches.ts";
import { writeFiles } from "../../e2e/support/project.ts";

test("files are matched by name first, in any letter case, and those that the workspace ignores are left out", async () => {
  const above = mkdtempSync(path.join(tmpdir(), "code-mode-"));
  onTestFinished(() => rmSync(above, { recursive: true }));
  const folder = path.join(above, "work");
  writeFiles(above, { ".gitignore": "*" });
  const best = ["deep/down/Cart.ts", "my-cart.ts", "cart/index.ts", "create-report.ts"];
  const loose = Array.from({ length: 100 }, (_, n) => `c/a/r/t/${n}.ts`);
  const names = [...loose, ...best, "dist/cart.js", ".git/cart", "other.ts"];
  writeFiles(folder, { ...Object.fromEntries(names.map((name) => [name, ""])), ".gitignore": "dist\n" });

  const search = { program: rgPath, folders: [folder], query: "CART", most: 5 };
  const matches = await matchFiles(search, new AbortController().signal);
  expect(matches.map((match) => match.path)).toEqual([...best, "c/a/r/t/0.ts"]);
});
