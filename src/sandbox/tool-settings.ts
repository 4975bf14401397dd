// The files in which people configure their toolchains. Commands read them without the logins.
import { join } from "node:path";
import { readUserConfiguration } from "./git-config.ts";
import { type Env, userFolders } from "./user-folders.ts";

export interface SettingsFile {
  path: string;
  /** The variable that points its tool at another file, for a system that cannot show a copy in the file's place. */
  variable?: string;
}

/** Each package manager's own files, whether or not they exist. */
export function packageSettings(env: Env): Record<SettingsOwner, SettingsFile[]> {
  const { named, home, config, applications } = userFolders(env);
  const movable = (variable: string, ...usual: string[]): SettingsFile[] =>
    [...usual, named(variable) ?? named(variable.toLowerCase()) ?? []].flat().map((path) => ({ path, variable }));
  const fixed = (...paths: string[]): SettingsFile[] => paths.map((path) => ({ path }));
  const cargo = named("CARGO_HOME") ?? join(home, ".cargo");
  const pip = [join(home, ".pip"), join(config, "pip"), join(applications, "pip")];
  return {
    npm: movable("NPM_CONFIG_USERCONFIG", join(home, ".npmrc")),
    pnpm: fixed(join(config, "pnpm/rc"), join(config, "pnpm/config.yaml"), join(home, "Library/Preferences/pnpm/rc")),
    yarn: fixed(join(home, ".yarnrc"), join(home, ".yarnrc.yml")),
    bun: fixed(join(home, ".bunfig.toml")),
    pip: movable("PIP_CONFIG_FILE", ...pip.map((folder) => join(folder, "pip.conf"))),
    uv: movable("UV_CONFIG_FILE", join(config, "uv/uv.toml")),
    poetry: fixed(join(applications, "pypoetry/config.toml")),
    conda: movable("CONDARC", join(home, ".condarc")),
    cargo: fixed(join(cargo, "config.toml"), join(cargo, "config")),
    go: movable("GOENV", join(applications, "go/env")),
    maven: fixed(join(home, ".m2/settings.xml"), join(home, ".m2/toolchains.xml")),
    gradle: fixed(join(named("GRADLE_USER_HOME") ?? join(home, ".gradle"), "gradle.properties")),
    gem: movable("GEMRC", join(home, ".gemrc")),
    nuget: fixed(join(home, ".nuget/NuGet/NuGet.Config")),
  };
}

export type SettingsOwner =
  | ("npm" | "pnpm" | "yarn" | "bun" | "pip" | "uv" | "poetry" | "conda")
  | ("cargo" | "go" | "maven" | "gradle" | "gem" | "nuget");

export function settingsFiles(env: Env): SettingsFile[] {
  const { home, config } = userFolders(env);
  const ofGit = (path: string): SettingsFile =>
    path === join(home, ".gitconfig") ? { path, variable: "GIT_CONFIG_GLOBAL" } : { path };
  return [
    ...Object.values(packageSettings(env)).flat(),
    ...readUserConfiguration().files.map(ofGit),
    { path: join(config, "mise/config.toml"), variable: "MISE_GLOBAL_CONFIG_FILE" },
  ];
}
