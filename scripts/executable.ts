import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";

export const EXE = process.platform === "win32" ? ".exe" : "";

/** Wraps a CommonJS bundle and this Node into `dist/bin/<name>`, unless that is already up to date. */
export function buildExecutable(name: string, bundle: string, execArgv: string[]): void {
  const target = path.join("dist", "bin", name + EXE);
  const stamp = `${bundle}.built`;
  const inputs = createHash("sha256")
    .update(readFileSync(bundle))
    .update(process.version + execArgv.join());
  const wanted = inputs.digest("hex");
  if (existsSync(target) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;

  // Built aside and renamed, because a running executable cannot be written to.
  const output = `${bundle}.${process.pid}${EXE}`;
  const config = `${bundle}.sea.json`;
  const options = { useCodeCache: true, execArgvExtension: "none", disableExperimentalSEAWarning: true };
  writeFileSync(config, JSON.stringify({ main: bundle, output, execArgv, ...options }));
  execFileSync(process.execPath, ["--build-sea", config], { stdio: "pipe" });
  if (process.platform === "darwin") execFileSync("codesign", ["--force", "--sign", "-", output]);
  mkdirSync(path.dirname(target), { recursive: true });
  renameSync(output, target);
  writeFileSync(stamp, wanted);
}
