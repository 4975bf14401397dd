import { cpSync, mkdirSync } from "node:fs";
// Builds everything into dist/, or only the targets named: node esbuild.mjs [host] [cli] [extension] [webview]
import { rgPath } from "@vscode/ripgrep";
import { build } from "esbuild";
import { buildExecutable, EXE } from "./scripts/executable.ts";
import { buildHost } from "./scripts/host.ts";

const common = { bundle: true, minify: true, logLevel: "warning" };
const node = { ...common, platform: "node", format: "cjs", mainFields: ["module", "main"] };

/** The provider SDKs outweigh the rest of the extension, so they are a file that loads with the first turn. */
const sdksApart = {
  name: "sdks-apart",
  setup: (plugin) =>
    plugin.onResolve({ filter: /\/sdks\.ts$/ }, ({ kind }) =>
      kind === "dynamic-import" ? { path: "./sdks.cjs", external: true } : undefined,
    ),
};

function copyRipgrep() {
  mkdirSync("dist/bin", { recursive: true });
  cpSync(rgPath, `dist/bin/rg${EXE}`, { dereference: true });
}

const targets = {
  host: () => buildHost({ ...node, target: "node26" }),
  async cli() {
    await build({ ...node, target: "node26", entryPoints: ["src/cli.ts"], outfile: "dist/build/cli.cjs" });
    buildExecutable("code-mode", "dist/build/cli.cjs", []);
    copyRipgrep();
  },
  async extension() {
    await build({
      ...node,
      target: "node22",
      entryPoints: { extension: "src/extension.ts", sdks: "src/models/sdks.ts" },
      outdir: "dist",
      outExtension: { ".js": ".cjs" },
      external: ["vscode"],
      supported: { "dynamic-import": false },
      plugins: [sdksApart],
      sourcemap: "linked",
    });
    copyRipgrep();
  },
  webview: () =>
    build({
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
