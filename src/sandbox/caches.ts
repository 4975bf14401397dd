// The folders outside the workspace that package managers fill.
import { join } from "node:path";
import { realPath } from "../os/paths.ts";
import { type Env, userFolders } from "./user-folders.ts";

/** Where each tool keeps its cache, as the tools themselves work it out from the environment. */
export function cacheFolders(env: Env): Record<CacheName, string[]> {
  const { named: set, home: user, cache: xdgCache, systemCache: cache, data: xdgData } = userFolders(env);
  const mac = process.platform === "darwin";
  const data = mac && !set("XDG_DATA_HOME") ? join(user, "Library") : xdgData;
  const cargo = set("CARGO_HOME") ?? join(user, ".cargo");
  const go = set("GOPATH")?.split(":")[0] ?? join(user, "go");
  return {
    npm: [set("npm_config_cache") ?? set("NPM_CONFIG_CACHE") ?? join(user, ".npm")],
    pnpm: [join(set("PNPM_HOME") ?? join(data, "pnpm"), "store"), join(cache, "pnpm")],
    yarn: [set("YARN_CACHE_FOLDER") ?? join(cache, mac ? "Yarn" : "yarn"), join(user, ".yarn/berry")],
    bun: [set("BUN_INSTALL_CACHE_DIR") ?? join(user, ".bun/install/cache")],
    deno: [set("DENO_DIR") ?? join(cache, "deno")],
    pip: [set("PIP_CACHE_DIR") ?? join(cache, "pip")],
    uv: [set("UV_CACHE_DIR") ?? join(xdgCache, "uv")],
    poetry: [set("POETRY_CACHE_DIR") ?? join(cache, "pypoetry")],
    // Not all of CARGO_HOME or GOPATH, which also hold programs that are on the person's PATH.
    cargo: [join(cargo, "registry"), join(cargo, "git")],
    go: [set("GOMODCACHE") ?? join(go, "pkg/mod"), join(go, "pkg/sumdb")],
    goBuild: [set("GOCACHE") ?? join(cache, "go-build")],
    ccache: [set("CCACHE_DIR") ?? join(cache, "ccache")],
    maven: [join(user, ".m2/repository")],
    gradle: [set("GRADLE_USER_HOME") ?? join(user, ".gradle")],
    composer: [set("COMPOSER_CACHE_DIR") ?? join(cache, "composer")],
    nuget: [set("NUGET_PACKAGES") ?? join(user, ".nuget/packages"), join(data, "NuGet")],
  };
}

export type CacheName =
  | ("npm" | "pnpm" | "yarn" | "bun" | "deno" | "pip" | "uv" | "poetry")
  | ("cargo" | "go" | "goBuild" | "ccache" | "maven" | "gradle" | "composer" | "nuget");

/** Caches that a plain build or test run writes to, and that work as well when they start empty. */
const MOVABLE = {
  npm: "npm_config_cache",
  pip: "PIP_CACHE_DIR",
  uv: "UV_CACHE_DIR",
  goBuild: "GOCACHE",
  ccache: "CCACHE_DIR",
} as const;

/** Whether an install gets by without a grant for this cache. */
export function isMovable(path: string, env: Env): boolean {
  const folders = cacheFolders(env);
  return Object.keys(MOVABLE).some((name) => folders[name as CacheName].some((folder) => realPath(folder) === path));
}

/** Points each movable cache at its usual place if that is writable, and otherwise into the temporary folder. */
export function cacheVariables(env: Env, isWritable: (path: string) => boolean, temp: string): Env {
  const folders = cacheFolders(env);
  const entries = Object.entries(MOVABLE).map(([name, variable]) => {
    const usual = folders[name as CacheName].find((path) => isWritable(realPath(path)));
    return [variable, usual ?? join(temp, "caches", name)];
  });
  return Object.fromEntries(entries) as Env;
}
