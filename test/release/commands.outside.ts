import { exec } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { VERSION } from "../../src/base/version.ts";

const TIMEOUT = 900_000;
// The tests run together, since each spends most of its time in npm's gzip, on one core.
const ROOT = mkdtempSync(path.join(tmpdir(), "code-mode-test-"));
afterAll(() => rmSync(ROOT, { recursive: true, force: true, maxRetries: 3 }), TIMEOUT);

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

/** Checks both commands, and gives the output of a cell that lists itself. */
async function installAndRun(spec: string, flags = "") {
  const cwd = mkdtempSync(path.join(ROOT, "empty folder "));
  await sh(`npm install --prefix . --prefer-offline --no-audit --no-fund ${flags} "${spec}"`, cwd);
  expect(readdirSync(path.join(cwd, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["code-mode"]);
  expect(existsSync(path.join(cwd, "node_modules/code-mode/dist/THIRD-PARTY-NOTICES.txt"))).toBe(true);

  const run = (line: string) => sh(path.join("node_modules", ".bin", line), cwd, { CODE_MODE_HOME: `${cwd}-home` });
  writeFileSync(path.join(cwd, "cell.js"), 'text(await tools.list_files({ glob: "cell.*" }))');
  for (const name of ["code-mode", "code-mode-host"]) {
    expect(await run(`${name} --version`)).toBe(`${name} ${VERSION}`);
    expect(await run(`${name} --help`)).toContain("Exit codes");
    await expect(run(`${name} --no-such-option`)).rejects.toMatchObject({ code: 2 });
  }
  return run("code-mode run cell.js");
}

test.concurrent(
  "the tarball installs in an empty folder, with no install script, and runs a cell",
  async () => {
    await sh(`npm pack --pack-destination "${ROOT}"`, ".");
    expect(await installAndRun(path.join(ROOT, `code-mode-${VERSION}.tgz`), "--ignore-scripts")).toBe('["cell.js"]');
  },
  TIMEOUT,
);

test.concurrent(
  "a git URL installs in an empty folder and runs a cell",
  async () => {
    const repository = path.join(ROOT, "repository");
    mkdirSync(repository);
    // The files as they are now, committed or not.
    const files = (await sh("git ls-files --cached --others --exclude-standard", ".")).split("\n");
    for (const file of files.filter((each) => existsSync(each))) cpSync(file, path.join(repository, file));
    const commit = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm Test";
    await sh(`git init -q && git add -A && ${commit}`, repository);
    expect(await installAndRun(`git+${pathToFileURL(repository).href}`)).toBe('["cell.js"]');
  },
  TIMEOUT,
);
