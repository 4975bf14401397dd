// Git's configuration, read from its files: running git in a workspace would run what that configuration names.
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { settingsIn } from "../os/files.ts";
import { realPath } from "../os/paths.ts";

const MAX_FILES = 100;
const SECTION = /\[([\w.-]+)(?:[ \t]+"(?:\\.|[^"\\\n])*")?\]/;
const VARIABLE = /([a-z][\w-]*)[ \t]*(?:=((?:"(?:\\[^]|[^"\\\n])*"|\\[^]|[^"\\#;\n])*))?/;
const ENTRY = new RegExp(`[#;][^\\n]*|${SECTION.source}|${VARIABLE.source}`, "gi");
const ESCAPES: Record<string, string> = { "\n": "", n: "\n", t: "\t", b: "\b" };

export interface Setting {
  /** In lower case, and without its subsection: `submodule.path`. */
  key: string;
  value: string;
}

export interface Configuration {
  /** Also those that are missing, or whose condition may not hold. */
  files: string[];
  settings: Setting[];
}

export function gitSettingsIn(file: string): Setting[] {
  const settings: Setting[] = [];
  let section = "";
  for (const [, header, name, written = ""] of settingsIn(file).replaceAll("\r\n", "\n").matchAll(ENTRY)) {
    section = header?.replace(/\..*/, "") ?? section;
    const value = written.trim().replaceAll(/\\([^])|"/g, (_, escaped = "") => ESCAPES[escaped] ?? escaped);
    if (name) settings.push({ key: `${section}.${name}`.toLowerCase(), value });
  }
  return settings;
}

/** Where the settings with one of these keys lead from `folder`. Git's own folders and other people's are left out. */
export function pathsIn(settings: readonly Setting[], keys: readonly string[], folder: string): string[] {
  return settings
    .filter(({ key }) => keys.includes(key))
    .map(({ value }) => value.replace(/^:\(optional\)/, "").replace(/^~(?=\/)/, homedir))
    .filter((path) => !/^($|~|%\(prefix\))/.test(path))
    .map((path) => resolve(realPath(folder), path));
}

/** These files, and all that they include. */
export function readConfiguration(first: readonly string[]): Configuration {
  const files = new Set(first);
  const settings: Setting[][] = [];
  for (const file of files.values().take(MAX_FILES)) {
    const own = gitSettingsIn(file);
    settings.push(own);
    for (const path of pathsIn(own, ["include.path", "includeif.path"], dirname(file))) files.add(path);
  }
  return { files: [...files].slice(0, MAX_FILES), settings: settings.flat() };
}

export const GIT_VARIABLES = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];

/** What applies in every repository. */
export function readUserConfiguration(): Configuration {
  const config = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  const named = GIT_VARIABLES.map((name) => process.env[name] ?? "").filter(isAbsolute);
  return readConfiguration(["/etc/gitconfig", join(config, "git/config"), join(homedir(), ".gitconfig"), ...named]);
}
