import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { build } from "esbuild";
import type { BuildOptions } from "esbuild";
import { ADDON_FILE } from "../host/runner/addon-file.ts";
import { PERMISSION_FLAGS } from "../host/runner/rights.ts";
import { buildExecutable } from "./executable.ts";

const EXEC_ARGV = [
  // isolated-vm cannot make isolates in a Node that started from its snapshot.
  "--no-node-snapshot",
  ...PERMISSION_FLAGS,
  "--no-warnings",
];

/** Code that runs inside isolates, as text. Running it gives the entry's default export. */
async function guestScript(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    target: "esnext",
    globalName: "guest",
    write: false,
  });
  return `(()=>{"use strict";${outputFiles[0]?.text};return guest.default})()`;
}

function copyAddon(): void {
  const require = createRequire(import.meta.url);
  const root = path.dirname(require.resolve("isolated-vm"));
  const finder = createRequire(path.join(root, "package.json"))("node-gyp-build") as { path(root: string): string };
  const addon = readFileSync(finder.path(root));
  const target = path.join("dist", "bin", ADDON_FILE);
  if (existsSync(target) && addon.equals(readFileSync(target))) return;
  // Written aside and renamed, because running hosts have the old file mapped.
  mkdirSync(path.dirname(target), { recursive: true });
  writeFileSync(`${target}.${process.pid}`, addon);
  renameSync(`${target}.${process.pid}`, target);
}

/** Writes `dist/bin/code-mode-host` and the addon beside it. */
export async function buildHost(options: BuildOptions): Promise<void> {
  const define = { GUEST_SCRIPT: JSON.stringify(await guestScript("host/guest/guest.ts")) };
  const outfile = "dist/build/host.cjs";
  await build({ ...options, entryPoints: ["host/main.ts"], outfile, define });
  copyAddon();
  buildExecutable("code-mode-host", outfile, EXEC_ARGV);
}
