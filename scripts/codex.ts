// Installs the Codex that we compare with into .cache/, once. `node scripts/codex.ts` prints the folder of its binaries.
import { execSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { EXE } from "./executable.ts";

const VERSION = "0.177.4";
const FOLDER = path.join(import.meta.dirname, "../.cache", `codex-${VERSION}`);

export interface Codex {
  /** The native binary, not its npm launcher. */
  cli: string;
  host: string;
}

export function provideCodex(): Codex {
  const stamp = path.join(FOLDER, ".installed");
  if (!existsSync(stamp)) {
    console.error(`Installing Codex ${VERSION} into ${path.relative(".", FOLDER)}. This happens once.`);
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(path.join(FOLDER, "package.json"), '{ "private": true }\n');
    execSync(`npm install --prefix . --ignore-scripts --no-audit --no-fund @openai/codex@${VERSION}`, {
      cwd: FOLDER,
      // Under `npm run`, this would apply this project's setting to another project.
      env: { ...process.env, npm_config_allow_scripts: undefined },
      stdio: ["ignore", "ignore", "inherit"],
    });
    writeFileSync(stamp, "");
  }
  const [bin] = globSync("node_modules/@openai/codex-*/vendor/*/bin", { cwd: FOLDER });
  if (!bin) throw new Error(`Codex has no build for this platform, or its download failed. Delete ${FOLDER} to retry.`);
  return { cli: path.join(FOLDER, bin, `codex${EXE}`), host: path.join(FOLDER, bin, `codex-code-mode-host${EXE}`) };
}

if (import.meta.main) console.log(path.dirname(provideCodex().cli));
