import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { replaceFromDraftSync } from "../src/os/atomic-file.ts";
import { executableName, THIS_TARGET } from "./platforms.ts";

/** Where programs are written, and for which platform. */
export interface Destination {
  target: string;
  folder: string;
  /** That platform's Node, of the same major version as this one. */
  node: string;
}

export const THIS_MACHINE: Destination = { target: THIS_TARGET, folder: "dist/bin", node: process.execPath };

/** macOS on Arm kills a program whose signature does not match, and only a Mac has the tool that makes one. */
function sign(file: string): void {
  if (process.platform === "darwin") execFileSync("codesign", ["--force", "--sign", "-", file]);
  else console.error("The host for macOS is not signed, so it will not start. Build the one to publish on a Mac.");
}

/** Fields of Node's configuration for a single executable. */
interface Contents {
  execArgv?: string[];
  execArgvExtension?: "cli";
  /** Files, by the names that the program asks for. */
  assets?: Record<string, string>;
}

/** A code cache suits only the Node that made it. */
export const takesCodeCache = (to: Destination): boolean => to.node === process.execPath;

/** Wraps a CommonJS bundle and a Node into one program, unless that is already up to date. */
export function buildExecutable(name: string, bundle: string, contents: Contents = {}, to = THIS_MACHINE): void {
  const program = path.join(to.folder, executableName(name, to.target));
  const stamp = `${bundle}.${to.target}.built`;
  const inputs = createHash("sha256").update(process.version + JSON.stringify(contents));
  for (const file of [bundle, ...Object.values(contents.assets ?? {})]) inputs.update(readFileSync(file));
  const wanted = inputs.digest("hex");
  if (existsSync(program) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;

  // Built aside and renamed, because a running executable cannot be written to.
  const output = executableName(`${bundle}.${process.pid}`, to.target);
  const config = `${bundle}.sea.json`;
  const node = { executable: to.node, useCodeCache: takesCodeCache(to) };
  const options = { execArgvExtension: "none", disableExperimentalSEAWarning: true, ...contents };
  writeFileSync(config, JSON.stringify({ main: bundle, output, ...node, ...options }));
  mkdirSync(to.folder, { recursive: true });
  replaceFromDraftSync(program, output, () => {
    execFileSync(process.execPath, ["--build-sea", config], { stdio: "pipe" });
    chmodSync(output, 0o755);
    if (to.target.startsWith("darwin")) sign(output);
  });
  writeFileSync(stamp, wanted);
}
