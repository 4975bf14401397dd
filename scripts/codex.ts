// Installs the Codex that we compare with into .cache/, once. `node scripts/codex.ts` prints the folder of its binaries.
import { globSync } from "node:fs";
import path from "node:path";
import { installAside } from "./packages.ts";
import { executableName } from "./platforms.ts";

const VERSION = "0.177.4";

export interface Codex {
  /** The native binary, not its npm launcher. */
  cli: string;
  host: string;
}

export function provideCodex(): Codex {
  const folder = installAside("@openai/codex", VERSION);
  const [bin] = globSync(`@openai/codex-${process.platform}-${process.arch}/vendor/*/bin`, { cwd: folder });
  if (!bin) {
    const remedy = `Delete ${path.dirname(folder)} to retry.`;
    throw new Error(`Codex has no build for this platform, or its download failed. ${remedy}`);
  }
  const program = (name: string): string => path.join(folder, bin, executableName(name));
  return { cli: program("codex"), host: program("codex-code-mode-host") };
}

if (import.meta.main) console.log(path.dirname(provideCodex().cli));
