// Folders that a build or an install makes again. They are large and change all the time, so undo leaves them out.
import { basename, dirname, join } from "node:path";
import ignore from "ignore";
import { entriesOf, readSmallFile } from "../../os/files.ts";
import { ancestry, displayPath } from "../../os/paths.ts";
import { contains } from "../../sandbox/boundaries.ts";
import type { Repository } from "./repository.ts";

/** Only tools use these names. */
const TOOL_NAME =
  /^(node_modules|bower_components|__pycache__|DerivedData|\.(gradle|next|nuxt|svelte-kit|turbo|parcel-cache|angular|tox|nox|dart_tool|stack-work|zig-cache|pnpm-store|(mypy|pytest|ruff)_cache))$/;

/** People use these names too, so such a folder counts only if it is ignored. */
const BUILD_NAME =
  /^(target|build|_build|\.build|dist|dist-newstyle|obj|coverage|htmlcov|Pods|zig-out|\.?venv|\.cache|\.output|cmake-build-.+|.+\.egg-info)$/;

/** People even ignore their own work under these names, so a build's manifest has to be beside the folder too. */
const VAGUE_NAME = /^(out|bin|vendor|deps)$/;
const MANIFEST = /^(package\.json|go\.mod|composer\.json|Gemfile|mix\.exs|pom\.xml|build\.gradle.*|.+\.[cf]sproj)$/;

const ENVIRONMENT_NAME = /venv|^\.?env$/;

/** By the `.gitignore` files above it. The nearest that has a say decides. */
function isIgnored(folder: string, top: string): boolean {
  for (const above of ancestry(dirname(folder)).filter((each) => contains(top, each))) {
    const rules = ignore({ allowRelativePaths: true }).add(readSmallFile(join(above, ".gitignore")));
    const { ignored, unignored } = rules.test(`${displayPath(above, folder)}/`);
    if (ignored || unignored) return ignored;
  }
  return false;
}

function looksRebuildable(folder: string, names: readonly string[], top: string): boolean {
  const name = basename(folder);
  // Some people make a Python environment of their project's own folder.
  if (names.includes("pyvenv.cfg")) return ENVIRONMENT_NAME.test(name) || isIgnored(folder, top);
  if (TOOL_NAME.test(name) || names.includes("CACHEDIR.TAG")) return true;
  const isBuilt = VAGUE_NAME.test(name) && entriesOf(dirname(folder)).some((beside) => MANIFEST.test(beside));
  return (isBuilt || BUILD_NAME.test(name)) && isIgnored(folder, top);
}

/** `names` are those in the folder. One that holds a tracked file never counts. */
export async function isRebuildable(
  folder: string,
  names: readonly string[],
  repository: Repository,
): Promise<boolean> {
  const top = repository.checkout?.top ?? repository.root;
  return looksRebuildable(folder, names, top) && !(await repository.tracksIn(folder));
}
