import { execSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { retryWhileHeldSync } from "../src/os/held-files.ts";

interface Lockfile {
  packages: Record<string, { version: string }>;
}

const CACHE = path.join(import.meta.dirname, "../.cache/packages");

/** Installs one package into .cache/, once, whatever platform it is for. Gives the `node_modules` that holds it. */
export function installAside(name: string, version: string): string {
  const folder = path.join(CACHE, `${name.replace("/", "-")}@${version}`);
  if (!existsSync(folder)) {
    console.error(`Installing ${name} ${version} into .cache/. This happens once.`);
    mkdirSync(CACHE, { recursive: true });
    const unfinished = mkdtempSync(`${folder}.`);
    writeFileSync(path.join(unfinished, "package.json"), '{ "private": true }\n');
    const flags = "--force --ignore-scripts --no-bin-links --prefer-offline --no-audit --no-fund --loglevel=error";
    execSync(`npm install --prefix . --global=false --no-dry-run ${flags} ${name}@${version}`, {
      cwd: unfinished,
      // Under `npm run`, this would apply this project's setting to another project.
      env: { ...process.env, npm_config_allow_scripts: undefined },
      stdio: ["ignore", "ignore", "inherit"],
    });
    retryWhileHeldSync(() => renameSync(unfinished, folder));
  }
  return path.join(folder, "node_modules");
}

/** The folder of a package that is made for one platform, in the lockfile's version. */
export function platformPackage(name: string): string {
  const installed = `node_modules/${name}`;
  if (existsSync(installed)) return installed;
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8")) as Lockfile;
  return path.join(installAside(name, packages[installed]?.version ?? ""), name);
}
