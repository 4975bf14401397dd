import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { KEY_VARIABLES } from "../../models/provider-list.ts";
import { entryAt } from "../../os/files.ts";
import { SYSTEM_PATH } from "../../os/processes/process-tree.ts";
import { IS_WINDOWS, POWERSHELLS } from "../../os/windows.ts";
import { dialectOf } from "../../policy/script/wrappers.ts";
import type { ShellCommand } from "./session.ts";

const SECRETS = [...KEY_VARIABLES, "CODE_MODE_HOST_TOKEN", "CODE_MODE_SERVER_TOKEN"];
const EDITOR_VARIABLE = /^(ELECTRON|VSCODE)_/i;
/** Nobody is there to turn a page or type a password. */
const UNATTENDED = { GIT_PAGER: "cat", GIT_TERMINAL_PROMPT: "0", NO_COLOR: "1" };

/** PATH is not searched, since it may hold a folder that the model can write to. */
const SHELLS = IS_WINDOWS
  ? POWERSHELLS
  : ["bash", "sh", "zsh"].flatMap((name) => ["/bin", ...SYSTEM_PATH.split(":")].map((folder) => join(folder, name)));
const HOMEBREW_FOLDERS = ["/opt/homebrew/bin", "/usr/local/bin"];
/** With these, zsh takes `--include=*.ts`, `===` and `*(…)` as bash does, which is how models write and policy reads. */
const LIKE_BASH = ["no_nomatch", "no_equals", "no_bare_glob_qual"].flatMap((option) => ["-o", option]);

const nameOf = (shell: string): string => basename(shell.toLowerCase(), ".exe");

/** The shells of a Mac, with the default first. Its own bash is version 3.2, so that comes after the others. */
export function macShells(own = ""): string[] {
  const [bash = [], zsh = []] = ["bash", "zsh"].map((name) => HOMEBREW_FOLDERS.map((folder) => join(folder, name)));
  const preferred = nameOf(own) === "bash" ? [...bash, "/bin/bash"] : [];
  const known = [...preferred, "/bin/zsh", ...zsh, ...bash, "/bin/bash", "/bin/sh"];
  return own !== "/bin/bash" && own !== "/bin/sh" && known.includes(own) ? [own, ...known] : known;
}

function installedShells(): string[] {
  // The Store's `pwsh.exe` is a kind of link that only Windows itself can follow.
  if (IS_WINDOWS) return SHELLS.filter((shell) => entryAt(shell));
  return (process.platform === "darwin" ? macShells(process.env.SHELL) : SHELLS).filter((shell) => existsSync(shell));
}

/** The person approves a command's text, not its shell, so a model can only choose among the system's own. */
export function findShell(wanted: string | undefined): string {
  const installed = installedShells();
  const shell = installed.find((path) => !wanted || path === wanted || nameOf(path) === wanted.replace(/\.exe$/, ""));
  if (shell) return shell;
  const names = [...new Set(installed.map(nameOf))].join(", ");
  throw new CodeModeError("invalid_input", `shell must be one of: ${names}. Start any other program from cmd.`);
}

/** For a script that someone wrote down, such as a hook. On a Mac it is meant for bash, whichever shell its user has. */
export const findScriptShell = (): string => findShell(process.platform === "darwin" ? "bash" : undefined);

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
  // On Windows, Python writes to a pipe in the local code page, and fails on any character outside it.
  const terminal = IS_WINDOWS ? { PYTHONIOENCODING: "utf-8" } : { PAGER: "cat", TERM: tty ? "xterm-256color" : "dumb" };
  const env = { ...Object.fromEntries(inherited), ...UNATTENDED, ...terminal, PWD: cwd };
  const isPowerShell = dialectOf(shell) === "powershell";
  const args = isPowerShell ? powerShellArguments(text, withheld, options) : posixArguments(text, withheld, options);
  return {
    text,
    argv: [shell, isPowerShell ? "-Command" : login ? "-lc" : "-c", text],
    launch: { shell, args, cwd, env, tty, stdin, splitsStreams },
  };
}

function posixArguments(text: string, withheld: string[], { shell, login }: ShellOptions): string[] {
  // A start-up file may export the keys again. Bash reads .bashrc even for `-c` when SSH_CLIENT is set.
  const readsProfile = login || nameOf(shell) === "zsh" || process.env.BASH_ENV || process.env.SSH_CLIENT;
  const script = readsProfile && withheld.length > 0 ? `unset ${withheld.join(" ")}; ${text}` : text;
  return [...(nameOf(shell) === "zsh" ? LIKE_BASH : []), login ? "-lc" : "-c", "--", script];
}

function powerShellArguments(text: string, withheld: string[], { login, tty }: ShellOptions): string[] {
  const script = [
    "$ProgressPreference = 'SilentlyContinue'",
    // The first is for text piped into a program. A machine that constrains the language refuses both.
    "try { $OutputEncoding = [Text.UTF8Encoding]::new($false); [Console]::OutputEncoding = $OutputEncoding } catch {}",
    "try { [Console]::InputEncoding = $OutputEncoding } catch {}",
    ...withheld.map((name) => `$env:${name} = $null`),
    text,
    // PowerShell itself exits with 1 for any failure, and version 5 counts a program's redirected stderr as one.
    "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }",
    "if ($Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { exit 0 } else { exit 1 } }",
  ].join("\n");
  // By default Windows runs no script file, and `npm` is one. This lasts for the one process, and a group policy outranks it.
  const setup = ["-NoLogo", "-ExecutionPolicy", "Bypass"];
  return [...setup, ...(tty ? [] : ["-NonInteractive"]), ...(login ? [] : ["-NoProfile"]), "-Command", script];
}
