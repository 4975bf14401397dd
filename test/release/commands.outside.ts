import { exec } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { VERSION } from "../../src/protocol/version.ts";
import { scratchFolders } from "../support/owner.ts";

const TIMEOUT = 600_000;

/** As in a terminal: with the machine's own Node, and nothing that `npm run` adds. */
const TERMINAL = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_.*|NODE|INIT_CWD|PATH)$/i.test(name))),
  PATH: process.env
    .PATH!.split(path.delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(path.delimiter),
};

const sh = async (command: string, cwd: string, env = {}) =>
  (await promisify(exec)(command, { cwd, env: { ...TERMINAL, ...env } })).stdout.trim();

async function installsAndRuns(spec: string, { cwd, home }: ReturnType<typeof scratchFolders>, flags = "") {
  await sh(`npm install --prefix . --prefer-offline --no-audit --no-fund ${flags} "${spec}"`, cwd);
  expect(readdirSync(path.join(cwd, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["code-mode"]);
  expect(existsSync(path.join(cwd, "node_modules/code-mode/dist/THIRD-PARTY-NOTICES.txt"))).toBe(true);

  const run = (line: string) => sh(path.join("node_modules", ".bin", line), cwd, { CODE_MODE_HOME: home });
  writeFileSync(path.join(cwd, "cell.js"), 'text(await tools.list_files({ glob: "cell.*" }))');
  expect(await run("code-mode run cell.js")).toBe('["cell.js"]');
  for (const name of ["code-mode", "code-mode-host"]) {
    expect(await run(`${name} --version`)).toBe(`${name} ${VERSION}`);
    expect(await run(`${name} --help`)).toContain("Exit codes");
    await expect(run(`${name} --no-such-option`)).rejects.toMatchObject({ code: 2 });
  }
}

test(
  "the tarball installs in an empty folder, with no install script, and runs a cell",
  async () => {
    const folders = scratchFolders();
    await sh(`npm pack --pack-destination "${folders.root}"`, ".");
    await installsAndRuns(path.join(folders.root, `code-mode-${VERSION}.tgz`), folders, "--ignore-scripts");
  },
  TIMEOUT,
);

test(
  "a git URL installs in an empty folder and runs a cell",
  async () => {
    const folders = scratchFolders();
    const repository = path.join(folders.root, "repository");
    mkdirSync(repository);
    // The files as they are now, committed or not.
    const files = (await sh("git ls-files --cached --others --exclude-standard", ".")).split("\n");
    for (const file of files.filter((each) => existsSync(each))) cpSync(file, path.join(repository, file));
    const commit = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm Test";
    await sh(`git init -q && git add -A && ${commit}`, repository);
    await installsAndRuns(`git+${pathToFileURL(repository).href}`, folders);
  },
  TIMEOUT,
);
