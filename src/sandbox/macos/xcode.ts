import { join } from "node:path";
import type { Env } from "../user-folders.ts";

/**
 * Xcode's tools, which stand behind the system's git, python3, make and cc, keep caches in the person's folders under
 * /var/folders. Those say which program to run and hold compiled code, so a command gets its own instead.
 */
export function xcodeVariables(temp: string): Env {
  const modules = join(temp, "caches", "clang-modules");
  return { xcrun_db: join(temp, "xcrun_db"), CLANG_MODULE_CACHE_PATH: modules, SWIFTPM_MODULECACHE_OVERRIDE: modules };
}
