// Git's configuration, read from its files: running git in a workspace would run what that configuration names.
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { readSmallFile } from "../os/files.ts";
import { realPathFrom } from "../os/paths.ts";
import { inGitForWindows } from "../os/windows.ts";

const MAX_FILES = 100;
const SECTION = /\[([\w.-]+)(?:[ \t]+"(?:\\.|[^"\\\n])*")?\]/;
const VARIABLE = /([a-z][\w-]*)[ \t]*(?:=((?:"(?:\\[^]|[^"\\\n])*"|\\[^]|[^"\\#;\n])*))?/;
const ENTRY = new RegExp(`[#;][^\\n]*|${SECTION.source}|${VARIABLE.source}`, "gi");
const ESCAPES: Record<string, string> = { "\n": "", n: "\n", t: "\t", b: "\b" };

export interface GitSetting {
  /** In lower case, and without its subsection: `submodule.path`. */
  key: string;
  value: string;
}

export interface GitConfiguration {
  /** Every file that git may read, including missing ones and those under a condition that may not hold. */
  files: string[];
  settings: GitSetting[];
}

export function gitSettingsIn(file: string): GitSetting[] {
  const settings: GitSetting[] = [];
  let section = "";
  for (const [, header, name, written = ""] of readSmallFile(file).replaceAll("\r\n", "\n").matchAll(ENTRY)) {
    section = header?.replace(/\..*/, "") ?? section;
    const value = written.trim().replaceAll(/\\([^])|"/g, (_, escaped = "") => ESCAPES[escaped] ?? escaped);
    if (name) settings.push({ key: `${section}.${name}`.toLowerCase(), value });
  }
  return settings;
}

/**
 * The paths that the settings with these keys name, relative to `folder`. Those that start with `~user` or `%(prefix)`
 * are left out. The last name in a path is not resolved, since a link there needs protecting too.
 */
export function pathsIn(settings: readonly GitSetting[], keys: readonly string[], folder: string): string[] {
  return settings
    .filter(({ key }) => keys.includes(key))
    .map(({ value }) => value.replace(/^:\(optional\)/, "").replace(/^~(?=\/)/, homedir))
    .filter((path) => !/^($|~|%\(prefix\))/.test(path))
    .map((path) => join(realPathFrom(folder, dirname(path)), basename(path)));
}

/** Reads these files and every file that they include. */
export function readConfiguration(first: readonly string[]): GitConfiguration {
  const files = new Set(first);
  const settings: GitSetting[][] = [];
  for (const file of files.values().take(MAX_FILES)) {
    const own = gitSettingsIn(file);
    settings.push(own);
    for (const path of pathsIn(own, ["include.path", "includeif.path"], dirname(file))) files.add(path);
  }
  return { files: [...files].slice(0, MAX_FILES), settings: settings.flat() };
}

export const GIT_VARIABLES = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];

/** The system and user configuration, which applies in every repository. */
export function readUserConfiguration(): GitConfiguration {
  const config = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  const named = GIT_VARIABLES.map((name) => process.env[name] ?? "").filter(isAbsolute);
  const system = inGitForWindows("etc/gitconfig") ?? "/etc/gitconfig";
  return readConfiguration([system, join(config, "git/config"), join(homedir(), ".gitconfig"), ...named]);
}
