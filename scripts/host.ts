import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import type { BuildOptions } from "esbuild";
import { cacheOf, type Part, PART_FLAGS, wrap } from "../host/parts.ts";
import { ADDON_FILE } from "../host/runner/addon-file.ts";
import { PERMISSION_FLAGS } from "../host/runner/rights.ts";
import { NO_HOST_FILE } from "../src/cells/hosts/host-faults.ts";
import { bundle } from "./bundle.ts";
import { buildExecutable, type Destination, takesCodeCache, THIS_MACHINE } from "./executable.ts";
import { platformOf } from "./platforms.ts";

const ENTRIES = {
  main: "host/main.ts",
  supervisor: "host/supervisor.ts",
  runner: "host/runner/runner.ts",
  sucrase: "sucrase",
};
const PARTS = Object.keys(PART_FLAGS) as Part[];

const bundleOf = (entry: string): string => `dist/build/host-${entry}.cjs`;
export const HOST_BUNDLES: string[] = Object.keys(ENTRIES).map(bundleOf);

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

/** No two caches of the same code are alike, so one is kept for as long as its code and flags stay the same. */
function provideCodeCache(part: Part): string {
  const command = [...PART_FLAGS[part], "scripts/code-cache.ts", bundleOf(part)];
  const [file, stamp] = [`${bundleOf(part)}.cache`, `${bundleOf(part)}.cached`];
  const wanted = hash("sha256", process.version + command.join() + wrap(readFileSync(bundleOf(part), "utf8")));
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return file;
  writeFileSync(file, execFileSync(process.execPath, command, { maxBuffer: Infinity }));
  writeFileSync(stamp, wanted);
  return file;
}

/** Makes the host's bundles into a program with its addon beside it, or leaves word that this platform has none. */
export function writeHost(to: Destination): void {
  const { host } = platformOf(to.target);
  mkdirSync(to.folder, { recursive: true });
  if (!host) return writeFileSync(path.join(to.folder, NO_HOST_FILE), "isolated-vm has no build for this platform.\n");
  copyAddon(host.addon, to.folder);
  const assets: Record<string, string> = {};
  for (const part of PARTS) {
    assets[part] = bundleOf(part);
    if (takesCodeCache(to)) assets[cacheOf(part)] = provideCodeCache(part);
  }
  // Only its command line can add flags, and the supervisor writes a runner's. `NODE_OPTIONS` is not read.
  const flags = { execArgv: [...PERMISSION_FLAGS, "--no-warnings"], execArgvExtension: "cli" as const };
  buildExecutable("code-mode-host", bundleOf("main"), { ...flags, assets }, to);
}

/** Writes `dist/bin/code-mode-host`. */
export async function buildHost(options: BuildOptions): Promise<void> {
  const define = { GUEST_SCRIPT: JSON.stringify(await guestScript("host/guest/guest.ts")) };
  for (const [name, entry] of Object.entries(ENTRIES)) {
    const external = [...(options.external ?? []), ...PARTS.filter((part) => part !== name)];
    await bundle({ ...options, entryPoints: [entry], outfile: bundleOf(name), define, external });
  }
  writeHost(THIS_MACHINE);
}
