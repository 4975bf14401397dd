import { homedir } from "node:os";
import { join } from "node:path";

export const IS_WINDOWS = process.platform === "win32";
export const WINDOWS_SYSTEM = join(process.env.SystemRoot ?? "C:\\Windows", "System32");

/** Where PowerShell is installed, newest first: by its MSI, by the Store or winget, and with Windows itself. */
export const POWERSHELLS = [
  join(process.env.ProgramFiles ?? "C:\\Program Files", "PowerShell", "7", "pwsh.exe"),
  join(process.env.LOCALAPPDATA ?? join(homedir(), "AppData", "Local"), "Microsoft", "WindowsApps", "pwsh.exe"),
  join(WINDOWS_SYSTEM, "WindowsPowerShell", "v1.0", "powershell.exe"),
];
