import { join } from "node:path";

export const IS_WINDOWS = process.platform === "win32";
export const WINDOWS_SYSTEM = join(process.env.SystemRoot ?? "C:\\Windows", "System32");
