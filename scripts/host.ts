import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build, type BuildOptions } from "esbuild";
import { cacheOf, type BundleName, BUNDLE_FLAGS, wrap } from "../host/bundles.ts";
import { ADDON_FILE } from "../host/runner/addon-file.ts";
import { PERMISSION_FLAGS } from "../host/runner/permissions.ts";
import { NO_HOST_FILE } from "../src/cells/hosts/start-errors.ts";
import { writeAtomicallySync } from "../src/os/atomic-file.ts";
import { sha256 } from "../src/os/digest.ts";
import { bundle } from "./bundle.ts";
import { buildExecutable, type Destination, takesCodeCache, THIS_MACHINE } from "./executable.ts";
import { platformOf } from "./platforms.ts";

const ENTRIES = {
  main: "host/main.ts",
  supervisor: "host/supervisor.ts",
  runner: "host/runner/runner.ts",
  sucrase: "sucrase",
};
const EMBEDDED = Object.keys(BUNDLE_FLAGS) as BundleName[];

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
  // Replaced by a rename, because running hosts have the old file mapped.
  writeAtomicallySync(target, addon, 0o644);
}

/** V8's caches are not reproducible, so one is reused until its code or flags change. A new one would force a rebuild. */
function provideCodeCache(embedded: BundleName): string {
  const command = [...BUNDLE_FLAGS[embedded], "scripts/code-cache.ts", bundleOf(embedded)];
  const [file, stamp] = [`${bundleOf(embedded)}.cache`, `${bundleOf(embedded)}.cached`];
  const wanted = sha256(process.version + command.join() + wrap(readFileSync(bundleOf(embedded), "utf8")));
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return file;
  writeFileSync(file, execFileSync(process.execPath, command, { maxBuffer: Infinity }));
  writeFileSync(stamp, wanted);
  return file;
}

/** Makes the host's bundles into a program with its addon beside it, or writes a note that this platform has none. */
export function writeHost(to: Destination): void {
  const { host } = platformOf(to.target);
  mkdirSync(to.folder, { recursive: true });
  if (!host) return writeFileSync(path.join(to.folder, NO_HOST_FILE), "isolated-vm has no build for this platform.\n");
  copyAddon(host.addon, to.folder);
  const assets: Record<string, string> = {};
  for (const embedded of EMBEDDED) {
    assets[embedded] = bundleOf(embedded);
    if (takesCodeCache(to)) assets[cacheOf(embedded)] = provideCodeCache(embedded);
  }
  // Node takes more flags only from the command line, where the supervisor passes a runner's, never from `NODE_OPTIONS`.
  const flags = { execArgv: [...PERMISSION_FLAGS, "--no-warnings"], execArgvExtension: "cli" as const };
  buildExecutable("code-mode-host", bundleOf("main"), { ...flags, assets }, to);
}

/** Writes `dist/bin/code-mode-host`. */
export async function buildHost(options: BuildOptions): Promise<void> {
  const define = { GUEST_SCRIPT: JSON.stringify(await guestScript("host/guest/guest.ts")) };
  for (const [name, entry] of Object.entries(ENTRIES)) {
    const external = [...(options.external ?? []), ...EMBEDDED.filter((embedded) => embedded !== name)];
    await bundle({ ...options, entryPoints: [entry], outfile: bundleOf(name), define, external });
  }
  writeHost(THIS_MACHINE);
}
