import { homedir } from "node:os";
import { resolve } from "node:path";
import { invalid } from "../../base/errors.ts";
import { contains, realPath, withHome } from "../../os/paths.ts";
import { isFolder } from "../../os/workspace-folder.ts";

/**
 * The workspace of `code-mode mcp`. Some clients start every server in the home folder or at the root, and cells could
 * then read and change all of the person's files with no question. So such a folder has to be named.
 */
export function servedFolder(named: string | undefined): string {
  const folder = realPath(resolve(withHome(named ?? ".")));
  if (!isFolder(folder)) throw invalid(`${folder} is not a folder.`);
  if (named === undefined && contains(folder, realPath(homedir())))
    throw invalid(`The client started this server in ${folder}, which is no project. Name one: code-mode mcp FOLDER.`);
  return folder;
}
