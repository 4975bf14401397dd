import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LAYERS } from "../scripts/layers.ts";

const ROOT = path.resolve(import.meta.dirname, "..");

/** Runs the project's linter on a file for each import, and gives those that it refuses. */
function refused(imports: [folder: string, specifier: string][]) {
  const root = mkdtempSync(path.join(tmpdir(), "code-mode-layers-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [index, [folder, specifier]] of imports.entries()) {
    mkdirSync(path.join(root, folder), { recursive: true });
    writeFileSync(path.join(root, folder, `${index}.ts`), `export type { A } from "${specifier}";\n`);
  }
  const args = [
    path.join(ROOT, "node_modules/oxlint/bin/oxlint"),
    "-c",
    path.join(ROOT, ".oxlintrc.json"),
    "-f",
    "json",
  ];
  const { diagnostics } = JSON.parse(spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" }).stdout);
  const indexes = diagnostics.flatMap(({ code, filename }) =>
    code.startsWith("layers") ? path.parse(filename).name : [],
  );
  return imports.filter((_, index) => indexes.includes(String(index)));
}

test("every folder of src has a place in the order", () => {
  const folders = readdirSync(path.join(ROOT, "src"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.map(({ name }) => name).sort()).toEqual(LAYERS.toSorted());
});

test("for every pair of folders, the linter refuses the import that runs against the order", () => {
  const importOf = (from: string, to: string): [string, string] => [from, path.posix.relative(from, `${to}/a.ts`)];
  const folders = LAYERS.map((name) => `src/${name}`);
  const portable = ["src/base", "src/protocol"];
  const [allowed, wrong]: [string, string][][] = [[["src/frontends/vscode", "vscode"]], [["src/server", "vscode"]]];
  for (const [place, from] of folders.entries()) {
    for (const to of folders.slice(0, place))
      (from === "src/protocol" && to === "src/os" ? wrong : allowed).push(importOf(from, to));
    for (const to of [...folders.slice(place + 1), "host", "webview", "src"]) wrong.push(importOf(from, to));
    for (const program of ["host", "webview"])
      (portable.includes(from) ? allowed : wrong).push(importOf(program, from));
    (portable.includes(from) ? wrong : allowed).push([from, "node:fs"]);
  }
  wrong.push(importOf("host", "webview"), importOf("webview", "host"), ["webview", "node:fs"]);
  expect(refused([...allowed, ...wrong])).toEqual(wrong);
});
