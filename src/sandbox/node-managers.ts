// pnpm and Yarn need more than a cache: a project can pin their version, which they or Corepack then download.
import { delimiter, isAbsolute, join } from "node:path";
import { entryAt, readSmallFile } from "../os/files.ts";
import { realPath, withHome } from "../os/paths.ts";
import { cacheFolders, type CacheName } from "./caches.ts";
import { nearest, type Step } from "./programs.ts";
import { packageSettings } from "./tool-settings.ts";
import { type Env, userFolders } from "./user-folders.ts";

const STORE_SETTING = /^(?:store-dir\s*=|storeDir:)\s*["']?([^"'\r\n]+)/m;

const isManager = ({ program }: Step): boolean => program === "pnpm" || program === "yarn";
const pinsVersion = ({ cwd }: Step): boolean =>
  /"packageManager"/.test(readSmallFile(nearest("package.json", cwd) ?? ""));

function usesCorepack({ program, words, env }: Step): boolean {
  const found = env.PATH?.split(delimiter)
    .map((folder) => join(folder, program))
    .find(entryAt);
  return words.includes("corepack") || (found !== undefined && realPath(found).includes("/corepack/"));
}

function pnpmStore({ env }: Step): string {
  const { pnpm, npm } = packageSettings(env);
  const inFiles = [...pnpm, ...npm].map(({ path }) => STORE_SETTING.exec(readSmallFile(path))?.[1]);
  const configured = [env.pnpm_config_store_dir, env.npm_config_store_dir, ...inFiles].map((path) =>
    withHome(path?.trim() ?? ""),
  );
  return configured.find(isAbsolute) ?? cacheFolders(env).pnpm[0] ?? "";
}

/** In a project that has never been installed, any command of theirs may download: the manager itself, or the packages. */
export function isFirstRun(step: Step): boolean {
  const { program, args, cwd } = step;
  if (!isManager(step) || !nearest("package.json", cwd) || nearest("node_modules", cwd) || nearest(".pnp.cjs", cwd))
    return false;
  return pinsVersion(step) || (program === "pnpm" && args.some((arg) => !arg.startsWith("-")));
}

/** The folders that an install writes. */
export function cachesWritten(manager: CacheName, step: Step): string[] {
  const { named, cache } = userFolders(step.env);
  const usual = cacheFolders(step.env)[manager];
  const corepack =
    isManager(step) && usesCorepack(step) ? [named("COREPACK_HOME") ?? join(cache, "node/corepack")] : [];
  if (manager !== "pnpm") return [...usual, ...corepack];
  const [store = "", ...others] = usual;
  const versions = corepack.length === 0 && pinsVersion(step) ? [".tools", "global", "package-manager-store"] : [];
  return [pnpmStore(step), ...others, ...corepack, ...versions.map((name) => join(store, "..", name))];
}

/** These are only for a script that runs pnpm or Yarn, since other programs warn about them. */
export function managerVariables(steps: readonly Step[], isWritable: (path: string) => boolean): Env {
  const pnpm = steps.find(({ program }) => program === "pnpm");
  const store = pnpm && pnpmStore(pnpm);
  return {
    // Corepack downloads with Node's `fetch`.
    ...(steps.some((step) => isManager(step) && usesCorepack(step)) && { NODE_USE_ENV_PROXY: "1" }),
    // pnpm cannot link across the sandbox's mounts. It would start a store in the project, which the person's own
    // pnpm then rejects. Given its usual store, it copies.
    ...(store && isWritable(realPath(store)) && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
  };
}
