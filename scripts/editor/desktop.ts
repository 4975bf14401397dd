import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { downloadAndUnzipVSCode, resolveCliPathFromVSCodeExecutablePath } from "@vscode/test-electron";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../../src/base/errors.ts";
import { CACHE, findProgram } from "./programs.ts";

const MAC_LAUNCHER = "/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code";
const hasDisplay = process.platform !== "linux" || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);

/** Runs VS Code's `code` launcher, which is a batch file on Windows. Gives its output, or nothing if it failed. */
export function runLauncher(launcher: string, args: string[]): string | undefined {
  const { status, stdout } =
    process.platform === "win32"
      ? spawnSync([launcher, ...args].map((word) => `"${word}"`).join(" "), { shell: true, encoding: "utf8" })
      : spawnSync(launcher, args, { encoding: "utf8" });
  return status === 0 ? stdout : undefined;
}

function isUsable(launcher: string): boolean {
  const version = /^\d+\.\d+\.\d+/.exec(runLauncher(launcher, ["--version"]) ?? "")?.[0];
  const oldest = manifest.engines.vscode.replace("^", "");
  return version !== undefined && version.localeCompare(oldest, "en", { numeric: true }) >= 0;
}

/** The executable of a downloaded desktop VS Code, or nothing where it cannot be had or shown. */
export async function downloadDesktop(): Promise<string | undefined> {
  if (!hasDisplay) return undefined;
  const cachePath = path.join(CACHE, "vscode");
  mkdirSync(cachePath, { recursive: true });
  try {
    return await downloadAndUnzipVSCode({ cachePath, timeout: 5000 });
  } catch (error) {
    console.log(`Desktop VS Code could not be downloaded (${messageOf(error)}).`);
    return undefined;
  }
}

/** The launcher of a desktop VS Code that is new enough: this machine's own, else a downloaded one. */
export async function findDesktopLauncher(): Promise<string | undefined> {
  if (!hasDisplay) return undefined;
  const onPath = findProgram(process.platform === "win32" ? "code.cmd" : "code");
  const installed = [onPath, MAC_LAUNCHER].find((launcher) => launcher && isUsable(launcher));
  if (installed) return installed;
  const executable = await downloadDesktop();
  const downloaded = executable && resolveCliPathFromVSCodeExecutablePath(executable);
  return downloaded && isUsable(downloaded) ? downloaded : undefined;
}
