import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";

/** Where downloaded editors and their profiles are kept. Git ignores it. */
export const CACHE = path.resolve(".cache");

export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(Boolean);
  return names.flatMap((name) => folders.map((folder) => path.resolve(folder, name))).find((file) => existsSync(file));
}

/** The command that adds system packages on this machine. */
export function installCommand(packages: string[]): string {
  if (process.platform === "darwin") return `brew install ${packages.join(" ")}`;
  const [manager, names] = findProgram("dnf")
    ? ["dnf", packages.map((name) => (name === "g++" ? "gcc-c++" : name))]
    : ["apt-get", packages];
  return `sudo ${manager} install ${names.join(" ")}`;
}

export const mayInstallSystemPackages = (): boolean => process.getuid?.() === 0 && findProgram("apt-get") !== undefined;

/** Throws, naming the command to run, unless this is root on a system with apt-get. */
export function installSystemPackages(packages: string[]): void {
  if (!mayInstallSystemPackages())
    throw new Error(`The tests need ${packages.join(", ")}. Run: ${installCommand(packages)}`);
  const options = { stdio: "inherit", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } } as const;
  execFileSync("apt-get", ["update", "-qq"], options);
  execFileSync("apt-get", ["install", "-qq", "--yes", "--no-install-recommends", ...packages], options);
}
