import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { KEY_VARIABLES } from "../../models/provider-list.ts";
import { SYSTEM_PATH } from "../../os/processes/process-tree.ts";
import { IS_WINDOWS, WINDOWS_SYSTEM } from "../../os/windows.ts";
import type { ShellCommand } from "./session.ts";

const SECRETS = [...KEY_VARIABLES, "CODE_MODE_HOST_TOKEN", "CODE_MODE_SERVER_TOKEN"];
const EDITOR_VARIABLE = /^(ELECTRON|VSCODE)_/i;
/** Nobody is there to turn a page or type a password. */
const UNATTENDED = { GIT_PAGER: "cat", GIT_TERMINAL_PROMPT: "0", NO_COLOR: "1" };

/** The default comes first. PATH is not searched, since it may hold a folder that the model can write to. */
const SHELLS = IS_WINDOWS
  ? [
      join(process.env.ProgramFiles ?? "C:\\Program Files", "PowerShell", "7", "pwsh.exe"),
      join(WINDOWS_SYSTEM, "WindowsPowerShell", "v1.0", "powershell.exe"),
    ]
  : ["bash", "sh", "zsh"].flatMap((name) => ["/bin", ...SYSTEM_PATH.split(":")].map((folder) => join(folder, name)));

const nameOf = (shell: string): string => basename(shell.toLowerCase(), ".exe");

/** The person approves a command's text, not its shell, so a model can only choose among the system's own. */
export function findShell(wanted: string | undefined): string {
  const installed = SHELLS.filter((shell) => existsSync(shell));
  const shell = installed.find((path) => !wanted || path === wanted || nameOf(path) === wanted.replace(/\.exe$/, ""));
  if (shell) return shell;
  const names = [...new Set(installed.map(nameOf))].join(", ");
  throw new CodeModeError("invalid_input", `shell must be one of: ${names}. Start any other program from cmd.`);
}

export interface ShellOptions {
  shell: string;
  cwd: string;
  login: boolean;
  tty: boolean;
  stdin: string | undefined;
  splitsStreams: boolean;
  /** The variables that the user lets through, though they would be withheld. */
  passed: readonly string[];
}

export function shellCommand(text: string, options: ShellOptions): ShellCommand {
  const { shell, cwd, login, tty, stdin, splitsStreams } = options;
  const passed = new Set(options.passed.map((name) => name.trim().toUpperCase()));
  const withheld = SECRETS.filter((name) => !passed.has(name));
  const isPassed = (name: string): boolean =>
    passed.has(name) || !(SECRETS.includes(name) || EDITOR_VARIABLE.test(name));
  const inherited = Object.entries(process.env).filter(([name]) => isPassed(name.toUpperCase()));
  const terminal = IS_WINDOWS ? {} : { PAGER: "cat", TERM: tty ? "xterm-256color" : "dumb" };
  const env = { ...Object.fromEntries(inherited), ...UNATTENDED, ...terminal, PWD: cwd };
  const args = IS_WINDOWS ? powerShellArguments(text, withheld, options) : posixArguments(text, withheld, options);
  return {
    text,
    argv: [shell, IS_WINDOWS ? "-Command" : login ? "-lc" : "-c", text],
    launch: { shell, args, cwd, env, tty, stdin, splitsStreams },
  };
}

function posixArguments(text: string, withheld: string[], { shell, login }: ShellOptions): string[] {
  // A start-up file may export the keys again. Bash reads .bashrc even for `-c` when SSH_CLIENT is set.
  const readsProfile = login || nameOf(shell) === "zsh" || process.env.BASH_ENV || process.env.SSH_CLIENT;
  const script = readsProfile && withheld.length > 0 ? `unset ${withheld.join(" ")}; ${text}` : text;
  return [login ? "-lc" : "-c", "--", script];
}

function powerShellArguments(text: string, withheld: string[], { login, tty }: ShellOptions): string[] {
  const script = [
    "$ProgressPreference = 'SilentlyContinue'",
    // The first is for text piped into a program. A machine that constrains the language refuses both.
    "try { $OutputEncoding = [Text.UTF8Encoding]::new($false); [Console]::OutputEncoding = $OutputEncoding } catch {}",
    ...withheld.map((name) => `$env:${name} = $null`),
    text,
    // PowerShell itself exits with 1 for any failure, and version 5 counts a program's redirected stderr as one.
    "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }",
    "if ($Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { exit 0 } else { exit 1 } }",
  ].join("\n");
  return ["-NoLogo", ...(tty ? [] : ["-NonInteractive"]), ...(login ? [] : ["-NoProfile"]), "-Command", script];
}
