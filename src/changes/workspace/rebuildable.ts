// Folders that a build or an install makes again. They are large and change all the time, so undo leaves them out.
import { basename, dirname, join } from "node:path";
import ignore from "ignore";
import { entriesOf, readSmallFile } from "../../os/files.ts";
import { ancestry, contains, displayPath } from "../../os/paths.ts";
import type { Repository } from "./repository.ts";

/** Only tools use these names. */
const TOOL_NAME =
  /^(node_modules|bower_components|__pycache__|DerivedData|\.(gradle|next|nuxt|svelte-kit|turbo|parcel-cache|angular|tox|nox|dart_tool|stack-work|zig-cache|pnpm-store|(mypy|pytest|ruff)_cache))$/;

/** People use these names too, so such a folder counts only if it is ignored: by name, or beside a manifest. */
const BUILD_NAME =
  /^(target|build|_build|\.build|dist|dist-newstyle|obj|coverage|htmlcov|Pods|zig-out|\.?venv|\.cache|\.output|cmake-build-.+|.+\.egg-info)$/;

/** People even ignore their own work under these names, so a build's manifest has to be beside the folder too. */
const VAGUE_NAME = /^(out|bin|vendor|deps)$/;
const MANIFEST =
  /^(package\.json|go\.mod|composer\.json|Gemfile|mix\.exs|pom\.xml|CMakeLists\.txt|build\.gradle.*|.+\.[cf]sproj)$/;

const ENVIRONMENT_NAME = /venv|^\.?env$/;

/** By the `.gitignore` files above it. The nearest that has a say decides. */
function isIgnored(folder: string, top: string): boolean {
  for (const above of ancestry(dirname(folder)).filter((each) => contains(top, each))) {
    const rules = ignore({ allowRelativePaths: true, ignorecase: false }).add(readSmallFile(join(above, ".gitignore")));
    const { ignored, unignored } = rules.test(`${displayPath(above, folder)}/`);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Among a person's ignored drafts, a folder under any other name would be ignored as well. */
function isIgnoredByName(folder: string, top: string): boolean {
  return isIgnored(folder, top) && !isIgnored(join(dirname(folder), "any other name"), top);
}

function looksRebuildable(folder: string, names: readonly string[], topOf: () => string): boolean {
  const name = basename(folder);
  // Some people make a Python environment of their project's own folder.
  if (names.includes("pyvenv.cfg")) return ENVIRONMENT_NAME.test(name) || isIgnoredByName(folder, topOf());
  if (TOOL_NAME.test(name) || names.includes("CACHEDIR.TAG")) return true;
  if (!BUILD_NAME.test(name) && !VAGUE_NAME.test(name)) return false;
  if (entriesOf(dirname(folder)).some((beside) => MANIFEST.test(beside))) return isIgnored(folder, topOf());
  return BUILD_NAME.test(name) && isIgnoredByName(folder, topOf());
}

/** `names` are those in the folder. One that holds a tracked file never counts. */
export async function isRebuildable(folder: string, names: readonly string[], outer: Repository): Promise<boolean> {
  const repository = (): Repository => outer.nearest(dirname(folder));
  return looksRebuildable(folder, names, () => repository().top) && !(await repository().tracksIn(folder));
}
