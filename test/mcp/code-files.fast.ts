import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { changedIn, findCode } from "../../src/mcp/code-files.ts";
import { namesInText } from "../../src/mcp/code-names.ts";
import { type Entry, parseConfig } from "../../src/mcp/config.ts";
import { scratchFolders } from "../support/owner.ts";
import { writeConfig } from "./support.ts";

interface Project {
  entry: string | object;
  files?: Record<string, string | object>;
  /** Writing each of these changes what the entry runs, and writing any of `free` does not. */
  runs: string[];
  free: string[];
}

function lookerAt(cwd: string, entry: string | object) {
  const [command, ...args] = typeof entry === "string" ? entry.split(" ") : [];
  const servers = { a: typeof entry === "string" ? { command, args } : entry };
  const [parsed] = parseConfig(JSON.stringify({ servers }), { source: "mcp.json", folder: null });
  return async () => (await findCode({ entry: parsed as Entry, folders: [cwd] })).versions;
}

const PROJECTS: Record<string, Project> = {
  "a script": {
    entry: "node tools/server --data src",
    files: {
      "tools/server.ts": 'import a from "../lib/a.js"; require("sdk/client"); import(`./plugins/${name}.js`);',
      "lib/a.ts": 'export * from "./b"; import "@/c"; new Worker(join(__dirname, "worker.cjs")); read("./state.json");',
      "node_modules/sdk/package.json": { dependencies: { zod: "4" } },
    },
    runs: [
      "lib/b/index.js",
      "src/c.ts",
      "lib/worker.cjs",
      "tools/plugins/new.js",
      "node_modules/zod/v4/x.js",
      "lib/a.ts",
    ],
    free: ["lib/a.test.ts", "lib/state.json", "src/app.ts", "node_modules/other/index.js", "package.json"],
  },
  "a package from the registry": {
    entry: "npx -y @scope/files@2 . src",
    runs: [".npmrc", "node_modules/@scope/files/package.json", "node_modules/.bin/files", "node_modules/.bin/node"],
    free: ["src/app.js", "index.js", "package.json", "node_modules/other/index.js", "node_modules/.bin/other"],
  },
  "a package's script": {
    entry: { command: "sh", args: ["-c", "cd . && npm run mcp"], envFile: ".env" },
    files: { "package.json": { scripts: { mcp: "npm run serve", serve: "node a.js", test: "node b.js" } }, ".env": "" },
    runs: ["a.js", ".env"],
    free: ["b.js"],
  },
  "a Python module": {
    entry: "python3 -m tracker.server",
    files: { "src/tracker/server.py": "import os, shared as s\nfrom .db import rows", "setup.py": "" },
    runs: ["src/tracker/db.py", "src/shared/__init__.py", "selectors.py", "anyio/__init__.py"],
    free: ["setup.py", "tests/test_db.py", "src/tracker/__pycache__/db.pyc", "src/other/a.py"],
  },
  "a Python project": {
    entry: "uv --directory api run tracker",
    files: { "api/pyproject.toml": 'tracker = "tracker.cli:main"', "api/.venv/pyvenv.cfg": "" },
    runs: ["api/src/tracker/cli.py", "api/.venv/lib/site-packages/start.pth", "api/uv.toml"],
    free: ["api/README.md", "api/.venv/lib/__pycache__/a.pyc", "web/a.py"],
  },
  "a shell script": {
    entry: "./bin/serve",
    files: {
      "bin/serve": '. "$(dirname "$0")/env.sh"; exec ruby "$DIR/main.rb"',
      "bin/main.rb": 'require_relative "db"',
    },
    runs: ["bin/env.sh", "bin/db.rb"],
    free: ["bin/other.sh"],
  },
  "a compiled project": { entry: "cargo run", runs: ["src/db.rs", "Cargo.toml"], free: ["target/out.rs", "notes.md"] },
};

test.for(Object.entries(PROJECTS))("the code of %s is all that it may load, and no more", async ([, project]) => {
  const { cwd } = scratchFolders();
  for (const [name, content] of Object.entries(project.files ?? {})) writeConfig(path.join(cwd, name), content);
  const look = lookerAt(cwd, project.entry);
  const counted: string[] = [];
  for (const name of [...project.free, ...project.runs]) {
    const before = await look();
    writeConfig(path.join(cwd, name), '{ "name": "written" }');
    if (changedIn(await look(), before).length > 0) counted.push(name);
  }
  expect(counted).toEqual(project.runs);
});

test("a link counts by where it leads, and one that goes round in a circle ends the search", async () => {
  const { root, cwd } = scratchFolders();
  writeConfig(path.join(cwd, "main.js"), 'import "./lib"; import "./far.js";');
  writeConfig(path.join(root, "outside.js"), "");
  mkdirSync(path.join(cwd, "lib"));
  symlinkSync(".", path.join(cwd, "lib/self.js"));
  symlinkSync("../outside.js", path.join(cwd, "far.js"));
  symlinkSync(cwd, path.join(root, "alias"));
  expect(await lookerAt(cwd, { command: "node", args: [path.join(root, "alias/main.js")] })()).toEqual({
    [path.join(cwd, "main.js")]: expect.stringMatching(/^\w{64}$/),
    [path.join(cwd, "far.js")]: path.join(root, "outside.js"),
    [path.join(cwd, "lib/self.js")]: path.join(cwd, "lib"),
  });
});

test("an import is found whatever text is around it", () =>
  fc.assert(
    fc.property(fc.string(), fc.string(), fc.constantFrom("\n", "\r\n"), (before, after, end) => {
      const lines = [before, 'import a from "./a";', "import b.c, d", "from ..e import f", after];
      expect(namesInText(lines.join(end))).toEqual(expect.arrayContaining(["./a", "b", "d", "./../"]));
    }),
    { seed: 1 },
  ));
