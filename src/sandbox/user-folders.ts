import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

export type Env = NodeJS.ProcessEnv;

/** Where programs keep things for the person, as they work it out from the environment. */
export interface UserFolders {
  /** A variable's value, if that is an absolute path. */
  named: (variable: string) => string | undefined;
  home: string;
  /** These four follow the XDG convention on every system. */
  config: string;
  data: string;
  cache: string;
  state: string;
  /** For programs that follow the system's own convention, which differs on macOS. */
  applications: string;
  systemCache: string;
}

export function userFolders(env: Env): UserFolders {
  const named = (variable: string): string | undefined => (isAbsolute(env[variable] ?? "") ? env[variable] : undefined);
  const home = named("HOME") ?? homedir();
  const config = named("XDG_CONFIG_HOME") ?? join(home, ".config");
  const cache = named("XDG_CACHE_HOME") ?? join(home, ".cache");
  const mac = process.platform === "darwin";
  return {
    named,
    home,
    config,
    data: named("XDG_DATA_HOME") ?? join(home, ".local/share"),
    cache,
    state: named("XDG_STATE_HOME") ?? join(home, ".local/state"),
    applications: mac ? join(home, "Library/Application Support") : config,
    systemCache: mac ? join(home, "Library/Caches") : cache,
  };
}
