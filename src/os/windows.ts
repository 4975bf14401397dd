import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const IS_WINDOWS = process.platform === "win32";
export const WINDOWS_SYSTEM = join(process.env.SystemRoot ?? "C:\\Windows", "System32");
const PROGRAM_FILES = process.env.ProgramFiles ?? "C:\\Program Files";
const LOCAL_DATA = process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local");

/** Where PowerShell is installed, newest first: by its MSI, by the Store or winget, and with Windows itself. */
export const POWERSHELLS = [
  join(PROGRAM_FILES, "PowerShell", "7", "pwsh.exe"),
  join(LOCAL_DATA, "Microsoft", "WindowsApps", "pwsh.exe"),
  join(WINDOWS_SYSTEM, "WindowsPowerShell", "v1.0", "powershell.exe"),
];

/** A file of Git for Windows, which is installed for all users or for one. Undefined on other systems. */
export function inGitForWindows(name: string): string | undefined {
  const folders = IS_WINDOWS ? [PROGRAM_FILES, join(LOCAL_DATA, "Programs")] : [];
  return folders.map((folder) => join(folder, "Git", name)).find((file) => existsSync(file));
}

/** Ends a running process, and all that it started. Ending only `npx.cmd` would leave its program running. */
export function endWindowsTree(pid: number): Promise<void> {
  const args = ["/pid", String(pid), "/t", "/f"];
  return new Promise((resolve) =>
    execFile(join(WINDOWS_SYSTEM, "taskkill.exe"), args, { windowsHide: true }, () => resolve()),
  );
}
