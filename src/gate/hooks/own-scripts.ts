// The person's own hooks keep their scripts in the home folder, which is otherwise closed to the sandbox.
import { join } from "node:path";
import { entryAt } from "../../os/files.ts";
import { contains, realPath } from "../../os/paths.ts";
import type { ScriptText } from "../../policy/script/script.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Access } from "../../protocol/app/access.ts";
import { isHookScript } from "../../sandbox/layout.ts";
import { followScript } from "../../sandbox/programs.ts";
import { pathsNamed } from "../../sandbox/read-needs.ts";
import { linksOnTheWay } from "../../sandbox/readable.ts";
import type { Hook } from "./hook.ts";
import { productFolders } from "./sources.ts";

/** Grants to read each product's `hooks` folder, and the files that the hook's command names, unless they are private. */
export function scriptGrants({ source, cwd }: Hook, { commands }: ScriptText, workspace: WorkspaceScope): Access[] {
  if (source.owner === "workspace") return [];
  const { boundaries, files } = workspace;
  const folders = [boundaries.home, ...Object.values(productFolders())].map((folder) => join(folder, "hooks"));
  const isOpen = (file: string): boolean => !files.isPrivate(file) || isHookScript(file, boundaries.home);
  const named = pathsNamed(followScript(commands, cwd, process.env), [], cwd).filter(
    (path) => entryAt(realPath(path))?.isFile() && isOpen(realPath(path)),
  );
  // The agent can make a link in the workspace, so a path through it opens nothing.
  const isInWorkspace = (path: string): boolean => files.repository().some((root) => contains(root, path));
  return [...folders.filter(entryAt), ...named]
    .filter((path) => !isInWorkspace(path) && !linksOnTheWay(path).some((link) => isInWorkspace(link.path)))
    .map((path) => ({ type: "read", path: realPath(path) }));
}
