// `list_files` and `search` in a large repository, against ripgrep alone.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { FilePolicy } from "../../src/policy/file-policy.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { threadSettings } from "../../src/protocol/app/thread-options.ts";
import { listFiles } from "../../src/tools/files/list-files.ts";
import { search } from "../../src/tools/files/search.ts";
import { runPlan } from "../tools/support.ts";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, ms, print, sizesFor, takeTurns, time, verdict } from "./table.ts";

const [FOLDERS, FILES] = [20, 25];
export const PER_PACKAGE = FOLDERS * FILES;
const MOST = 2;

/** Each folder has one file with `needle` in it. */
export function makeRepository(cwd: string, packages: number) {
  mkdirSync(path.join(cwd, ".git"));
  writeFileSync(path.join(cwd, ".git", "HEAD"), "ref: refs/heads/main\n");
  writeFileSync(path.join(cwd, ".gitignore"), "node_modules/\ndist/\n*.log\n");
  for (let n = 0; n < packages * FOLDERS; n++) {
    const folder = path.join(cwd, `packages/p${Math.floor(n / FOLDERS)}/src/part${n % FOLDERS}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < FILES; file++)
      writeFileSync(
        path.join(folder, `file${file}.ts`),
        `export const ${file ? "value" : "needle"} = ${n};\n`.padStart(400, "// Text.\n"),
      );
  }
}

export async function benchSearch({ seed, quick }: BenchOptions) {
  using folders = makeFolders();
  const { cwd, home } = folders;
  const packages = sizesFor(seed)(200_000 / PER_PACKAGE);
  makeRepository(cwd, packages);
  await using thread = await openThread(folders);

  const [policy, settings] = [new FilePolicy({ workspace: cwd, home }), threadSettings(Settings.parse({}), {})];
  const context: any = { cwd, roots: [], mayReveal: (file, within) => policy.mayReveal(file, within, settings) };
  const tools: Record<string, any> = { list_files: listFiles(rgPath), search: search(rgPath) };
  const call = (name: string, input: object, rows: number) => async () =>
    assert.equal((await runPlan(await tools[name].plan(input, context))).length, rows);
  const inCell = (name: string, input: object, rows: number) => () =>
    thread.run(`text((await tools.${name}(${JSON.stringify(input)})).length)`, rows);
  const alone = (args: string[]) => async () => {
    const child = spawn(rgPath, ["--no-config", "--hidden", "--glob=!.git", ...args, "./"], { cwd });
    child.stdout.resume();
    assert.deepEqual(await once(child, "close"), [0, null]);
  };

  const ratios: [string, number][] = [];
  async function compare(name: string, turns: number, ...sides: (() => Promise<unknown>)[]) {
    for (const side of sides) await side();
    const [theirs, ours, ...more] = await takeTurns(sides, quick ? 3 : turns, time);
    print(name, ms(theirs), ms(ours), ...more.map(ms));
    ratios.push([name, ours / theirs]);
  }

  print(`${packages * PER_PACKAGE} files`, "ripgrep", "the tool", "from a cell");
  const cases = [
    ["list_files", {}, PER_PACKAGE, ["--files"]],
    ["search", { pattern: "needle" }, FOLDERS, ["--line-number", "needle"]],
  ] as const;
  for (const [name, input, each, args] of cases) {
    const rows = packages * each + Number(name === "list_files");
    await compare(`${name} over everything`, 11, alone([...args]), call(name, input, rows), inCell(name, input, rows));
  }

  print("", "as `path`", "as a glob");
  for (const [name, input, each] of cases) {
    for (const names of [["p7"], ["p7", "p8"]]) {
      const byPath = async () => {
        for (const one of names) await call(name, { ...input, path: `packages/${one}` }, each)();
      };
      const glob = `packages/${names.length > 1 ? `{${names.join(",")}}` : names[0]}/**/*.ts`;
      await compare(`${name} ${glob}`, 41, byPath, call(name, { ...input, glob }, each * names.length));
    }
  }
  for (const [name, ratio] of ratios) verdict(`${name} takes at most ${MOST}x`, `${ratio.toFixed(2)}x`, ratio <= MOST);
}
