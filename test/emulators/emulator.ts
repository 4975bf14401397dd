import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, copyFileSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import path from "node:path";
import { buildExecutable } from "../../scripts/executable.ts";
import { nodePackage } from "../../scripts/notices.ts";
import { executableName } from "../../scripts/platforms.ts";
import { packageExtension } from "../../scripts/vsix.ts";

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Another system, on which the packaged programs are installed. Paths are this machine's. */
export interface Emulator extends AsyncDisposable {
  /** The folder in which workspaces can be made. */
  disk: string;
  /** Runs `code-mode` in `cwd`. */
  codeMode(args: string[], cwd: string): Promise<Outcome>;
  /** Until it is disposed, the system refuses to rename over `file`. */
  hold(file: string): Promise<AsyncDisposable>;
}

/**
 * Unpacks the target's VSIX, and gives the folder of its programs. `code-mode` is added there to drive them, as the npm
 * package has it, since no editor runs under an emulator. `commandFor` is the target of that one program.
 */
export async function installPrograms(target: string, folder: string, commandFor = target): Promise<string> {
  execFileSync("unzip", ["-q", await packageExtension(target), "extension/dist/bin/*", "-d", folder]);
  const binDir = path.join(folder, "extension/dist/bin");
  const node = path.join(nodePackage(commandFor)!, "bin", executableName("node", commandFor));
  // It is built in dist/ and copied, since a rename cannot cross disks.
  const built = `dist/build/${commandFor}`;
  buildExecutable("code-mode", "dist/build/cli.cjs", {}, { target: commandFor, folder: built, node });
  const name = executableName("code-mode", commandFor);
  copyFileSync(path.join(built, name), path.join(binDir, name));
  return binDir;
}

/** Runs a program to its end. Its output goes to files in `scratch`, since Node under Wine cannot use a Unix pipe. */
export async function runToEnd([program, ...args]: string[], cwd: string, env: NodeJS.ProcessEnv, scratch: string) {
  const folder = mkdtempSync(path.join(scratch, "output-"));
  const files = ["stdout", "stderr"].map((name) => path.join(folder, name));
  const descriptors = files.map((file) => openSync(file, "w"));
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", ...descriptors] });
  descriptors.forEach((descriptor) => closeSync(descriptor));
  const [code] = await once(child, "exit");
  const [stdout, stderr] = files.map((file) => readFileSync(file, "utf8"));
  return { code, stdout, stderr } as Outcome;
}

export function requireSuccess({ code, stderr }: Outcome, what: string): void {
  if (code !== 0) throw new Error(`${what} It exited with ${code}: ${stderr}`);
}
