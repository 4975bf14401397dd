import { realPath } from "../os/paths.ts";

/** Gives the workspace's folders other than `cwd`, with links resolved. A thread from elsewhere gets none of them. */
export function otherRoots(cwd: string, workspaceFolders: (() => readonly string[]) | undefined): () => string[] {
  let known = { folders: "", roots: [] as string[] };
  return () => {
    const given = workspaceFolders?.() ?? [];
    if (given.join("\0") !== known.folders) {
      const real = given.map((folder) => realPath(folder));
      known = { folders: given.join("\0"), roots: real.includes(cwd) ? real.filter((root) => root !== cwd) : [] };
    }
    return known.roots;
  };
}
