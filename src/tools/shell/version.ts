import { execFile } from "node:child_process";
import { basename } from "node:path";
import { promisify } from "node:util";
import { attempt } from "../../base/errors.ts";
import { findShell } from "./shells.ts";

let description: Promise<string> | undefined;

async function describe(): Promise<string> {
  const shell = attempt(() => findShell(undefined));
  if (!shell) return "";
  const name = basename(shell);
  // PowerShell is slow to start, and the program's name tells its version.
  if (name.endsWith(".exe")) return name === "pwsh.exe" ? "PowerShell 7" : "Windows PowerShell 5.1 (no && or ||)";
  // A plain sh has no such option.
  const answer = await promisify(execFile)(shell, ["--version"], { env: {}, timeout: 2000 }).catch(() => undefined);
  return [name, ...(/\d+\.\d+/.exec(answer?.stdout ?? "") ?? [])].join(" ");
}

/** The default shell and its version, such as `bash 3.2`. Empty if the machine has none. */
export function describeShell(): Promise<string> {
  return (description ??= describe());
}
