// Builds everything into dist/, or only the targets named: node esbuild.mjs [sandbox] [host] [cli] [extension] [webview]

import path from "node:path";
import { bundle } from "./scripts/bundle.ts";
import { buildExecutable, THIS_MACHINE } from "./scripts/executable.ts";
import { buildHost } from "./scripts/host.ts";
import { copyTools } from "./scripts/tools.ts";
import { WORKER_FILE } from "./src/changes/workspace/calls.ts";
import { HELPER_FILE } from "./src/sandbox/linux/channel.ts";

const common = { bundle: true, minify: true, logLevel: "warning" };
/** Optional parts of grpc-js and ws that we never use. */
const unused = ["@grpc/proto-loader", "bufferutil", "utf-8-validate"];
const node = { ...common, platform: "node", format: "cjs", mainFields: ["module", "main"], external: unused };
const owner = { ...node, target: "node22", supported: { "dynamic-import": false } };

/**
 * Modules that only wrap heavy libraries, and that the owner loads with `import()` when it first needs them.
 * Each is bundled alone, as <name>.cjs. Bundled together with the owner, they would make esbuild defer the
 * libraries that both use, and it then fails to initialise zod in time.
 */
const ON_DEMAND = [
  "src/base/source/strings.ts",
  "src/base/toml.ts",
  "src/base/yaml.ts",
  "src/threads/export-markdown.ts",
  "src/models/sdks.ts",
  "src/models/schemas/validator-library.ts",
  "src/models/catalog/catalog-data.ts",
  "src/cells/wires/ws-library.ts",
  "src/cells/wires/grpc-channel.ts",
  "src/cells/catalog/outside/minisearch.ts",
  "src/cells/saved/syntax.ts",
  "src/frontends/mcp/server-library.ts",
  "src/tools/web/html-parser.ts",
  "src/mcp/mcp-library.ts",
  "src/policy/script/tree-sitter.ts",
  "src/policy/rules/starlark/python.ts",
];

/** All of the extension but the few kilobytes that every window loads. */
const EDITOR = "src/frontends/vscode/editor.ts";

const bundleOf = (entry) => `${path.parse(entry).name}.cjs`;
// Its ES module reads import.meta.url, which a CommonJS bundle lacks.
const libraries = { ...owner, alias: { "web-tree-sitter": "./node_modules/web-tree-sitter/web-tree-sitter.cjs" } };

/** A plugin that points each `import()` at its module's own bundle, and refuses a static import of such a module. */
function onDemand(resolveBundle) {
  const resolve = ({ resolveDir, path: specifier, kind }) => {
    if (kind === "entry-point") return undefined;
    const file = path.resolve(resolveDir, specifier);
    const listed = [EDITOR, ...ON_DEMAND].some((entry) => path.resolve(entry) === file);
    if (!listed && kind === "dynamic-import") return { errors: [{ text: `Add ${file} to ON_DEMAND.` }] };
    if (listed && kind !== "dynamic-import") return { errors: [{ text: `Load ${file} with import().` }] };
    return listed ? resolveBundle(bundleOf(file)) : undefined;
  };
  return { name: "on-demand", setup: (plugin) => plugin.onResolve({ filter: /^\..*\.ts$/ }, resolve) };
}

/** The script of the process that starts a thread's commands on Linux. */
const buildSandboxHelper = () =>
  bundle({ ...owner, entryPoints: ["src/sandbox/linux/helper.ts"], outfile: `dist/bin/${HELPER_FILE}` });

/** The script of the worker thread that scans and copies a workspace's files. */
const buildFilesWorker = () =>
  bundle({ ...owner, entryPoints: ["src/changes/workspace/worker.ts"], outfile: `dist/bin/${WORKER_FILE}` });

/**
 * The sandbox runs its helper's script with `process.execPath`, which in the `code-mode` command is that command and
 * not a plain Node. This banner runs the script before the bundle loads, so that a thread's first command starts sooner.
 */
const AS_HELPER = `"use strict";
if (process.argv[2] === require("node:path").join(process.execPath, "..", "${HELPER_FILE}"))
  return require("node:module").createRequire(process.argv[2])(process.argv[2]);`;

const targets = {
  sandbox: buildSandboxHelper,
  host: () => buildHost({ ...node, target: "node26" }),
  async cli() {
    const files = { entryNames: "[name]", outdir: "dist/build/on-demand", outExtension: { ".js": ".cjs" } };
    await bundle({ ...libraries, ...files, entryPoints: ON_DEMAND });
    const plugins = [onDemand((file) => ({ path: path.resolve(files.outdir, file) }))];
    await bundle({
      ...owner,
      entryPoints: ["src/cli.ts"],
      outfile: "dist/build/cli.cjs",
      plugins,
      banner: { js: AS_HELPER },
    });
    buildExecutable("code-mode", "dist/build/cli.cjs");
    await Promise.all([buildSandboxHelper(), buildFilesWorker()]);
    copyTools(THIS_MACHINE);
  },
  async extension() {
    const filesOf = (entry) => ({ entryPoints: [entry], outfile: `dist/${bundleOf(entry)}`, sourcemap: "linked" });
    const plugins = [onDemand((file) => ({ path: `./${file}`, external: true }))];
    await Promise.all([
      ...["src/extension.ts", EDITOR].map((entry) =>
        bundle({ ...owner, ...filesOf(entry), external: ["vscode"], plugins }),
      ),
      ...ON_DEMAND.map((entry) => bundle({ ...libraries, ...filesOf(entry) })),
    ]);
    await Promise.all([buildSandboxHelper(), buildFilesWorker()]);
    copyTools(THIS_MACHINE);
  },
  webview: () =>
    bundle({
      ...common,
      target: "es2023",
      entryPoints: { sidebar: "webview/main.tsx" },
      outdir: "dist/webview",
      loader: { ".ttf": "file" },
      sourcemap: "linked",
    }),
};

const named = process.argv.slice(2);
for (const name of named.length > 0 ? named : Object.keys(targets)) await targets[name]();
