import { cpSync, mkdirSync } from "node:fs";
import path from "node:path";
import type { Destination } from "./executable.ts";
import { platformPackage } from "./packages.ts";
import { executableName, platformOf } from "./platforms.ts";

const SHELL_PARSER = ["web-tree-sitter", "tree-sitter-bash"];
const NOT_RUN = /(\.pdb|\.map|README\.md)$/;

function foldersFor(target: string): { ripgrep?: string; pty?: string } {
  const { ripgrep, pty } = platformOf(target);
  return {
    ripgrep: ripgrep && platformPackage(`@vscode/ripgrep-${ripgrep}`),
    pty: pty && platformPackage(`@lydell/node-pty-${pty}`),
  };
}

/** The folders of the packages that `copyTools` copies from. */
export function toolPackages(target: string): string[] {
  const { ripgrep = [], pty = [] } = foldersFor(target);
  return [ripgrep, pty, SHELL_PARSER.map((name) => `node_modules/${name}`)].flat();
}

/** Copies the shell's parser, and ripgrep and the terminal library where the platform has them. */
export function copyTools({ target, folder }: Destination): void {
  const { ripgrep, pty } = foldersFor(target);
  mkdirSync(folder, { recursive: true });
  for (const name of SHELL_PARSER) cpSync(`node_modules/${name}/${name}.wasm`, path.join(folder, `${name}.wasm`));
  const rg = executableName("rg", target);
  if (ripgrep) cpSync(path.join(ripgrep, "bin", rg), path.join(folder, rg));
  // The terminal library finds its addon beside its own files, so it keeps its layout.
  if (pty) cpSync(pty, path.join(folder, "node-pty"), { recursive: true, filter: (file) => !NOT_RUN.test(file) });
}
