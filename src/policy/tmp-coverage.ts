// The thread's own /tmp is scratch space that expires, so a command may clear it.
import { basename } from "node:path";
import { entryAt } from "../os/files.ts";
import { realPathFrom } from "../os/paths.ts";
import { walkFolders } from "../os/walk.ts";
import type { ThreadTmp } from "../sandbox/thread-tmp.ts";
import type { Coverage } from "./command-policy.ts";

async function gitFolderIn(paths: readonly string[]): Promise<string | undefined> {
  let found = paths.find((path) => basename(path) === ".git");
  await walkFolders(paths, Infinity, (path, { name }) => !(found ??= name === ".git" ? path : undefined));
  return found;
}

/** Takes paths as commands do. In `tmp` only a repository counts as a loss, since it may have been moved there. */
export function withOwnTmp(coverage: Coverage, tmp: ThreadTmp | undefined): Coverage {
  if (!tmp) return coverage;
  // What the real /tmp has too may be mounted there, as a workspace is.
  const locate = (path: string): string => (entryAt(path) ? path : tmp.resolve("/", path, realPathFrom));
  return {
    async whyNotCovered(paths) {
      const { scratch = [], others = [] } = Object.groupBy(paths.map(locate), (path) => {
        const name = tmp.nameOf(path);
        return name && !entryAt(name) ? "scratch" : "others";
      });
      const git = await gitFolderIn(scratch);
      return git ? { path: tmp.nameOf(git) ?? git, why: "It is git's own data." } : coverage.whyNotCovered(others);
    },
    whyOnlyStaged: (unstaged) =>
      coverage.whyOnlyStaged(unstaged.map(({ folder, paths }) => ({ folder: locate(folder), paths }))),
  };
}
