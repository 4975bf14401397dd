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
