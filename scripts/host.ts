import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import type { BuildOptions } from "esbuild";
import { ADDON_FILE } from "../host/runner/addon-file.ts";
import { PERMISSION_FLAGS } from "../host/runner/rights.ts";
import { NO_HOST_FILE } from "../src/cells/host-faults.ts";
import { bundle } from "./bundle.ts";
import { buildExecutable, type Destination, THIS_MACHINE } from "./executable.ts";
import { platformOf } from "./platforms.ts";

export const HOST_BUNDLE = "dist/build/host.cjs";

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

function copyAddon(prebuild: string, folder: string): void {
  const addon = readFileSync(path.join("node_modules/isolated-vm/prebuilds", prebuild));
  const target = path.join(folder, ADDON_FILE);
  if (existsSync(target) && addon.equals(readFileSync(target))) return;
  // Written aside and renamed, because running hosts have the old file mapped.
  writeFileSync(`${target}.${process.pid}`, addon);
  renameSync(`${target}.${process.pid}`, target);
}

/** Makes the host's bundle into a program with its addon beside it, or leaves word that this platform has none. */
export function writeHost(to: Destination): void {
  const { host } = platformOf(to.target);
  mkdirSync(to.folder, { recursive: true });
  if (!host) return writeFileSync(path.join(to.folder, NO_HOST_FILE), "isolated-vm has no build for this platform.\n");
  copyAddon(host.addon, to.folder);
  buildExecutable("code-mode-host", HOST_BUNDLE, EXEC_ARGV, to);
}

/** Writes `dist/bin/code-mode-host`. */
export async function buildHost(options: BuildOptions): Promise<void> {
  const define = { GUEST_SCRIPT: JSON.stringify(await guestScript("host/guest/guest.ts")) };
  await bundle({ ...options, entryPoints: ["host/main.ts"], outfile: HOST_BUNDLE, define });
  writeHost(THIS_MACHINE);
}
