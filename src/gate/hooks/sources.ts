// Where each product keeps hooks.
import { join, resolve } from "node:path";
import { entriesOf, entryAt } from "../../os/files.ts";
import { claudeHome, codexHome } from "../../os/home.ts";
import { contains, realPath, withHome } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { HookSource } from "./hook.ts";

type Found = Pick<HookSource, "file" | "dialect">;

const CODEX_FILES = ["hooks.json", "config.toml"];

const filesIn = (folder: string, names: readonly string[], dialect: Found["dialect"] = "claude"): Found[] =>
  names.map((name) => ({ file: join(folder, name), dialect }));

function jsonFilesIn(folder: string): Found[] {
  const names = entryAt(folder) ? entriesOf(folder).filter((name) => /^[^.].*\.json$/i.test(name)) : [];
  return filesIn(folder, names.toSorted());
}

/** The other products' folders in the person's home. */
export function productFolders(): Record<"claude" | "codex" | "copilot", string> {
  const copilot = resolve(withHome(process.env.COPILOT_HOME || "~/.copilot"));
  return { claude: claudeHome(), codex: codexHome(), copilot };
}

/** The files that exist, in the order in which their hooks run. */
export function findSources(workspace: WorkspaceScope): HookSource[] {
  const { folder, boundaries, files } = workspace;
  const { claude, codex, copilot } = productFolders();
  const roots = [folder, ...workspace.otherRoots()];
  // The agent can write a file that lies in the workspace, whatever link leads to it.
  const personal = (found: Found, owner: "own" | "user"): HookSource => {
    const real = realPath(found.file);
    const isInWorkspace = roots.some((root) => contains(root, real)) && !contains(boundaries.home, real);
    return { ...found, project: folder, owner: isInWorkspace ? "workspace" : owner };
  };
  const exists = ({ file }: Found): boolean => entryAt(file) !== undefined;
  const ofUser = [
    ...filesIn(claude, ["settings.json"]),
    ...filesIn(codex, CODEX_FILES, "codex"),
    ...filesIn(copilot, ["settings.json"]),
    ...jsonFilesIn(join(copilot, "hooks")),
  ];
  const repository = files.repository().find((root) => contains(root, folder)) ?? folder;
  const ofProjects = [...new Set([repository, folder])].flatMap((project) =>
    [
      ...filesIn(join(project, ".claude"), ["settings.json", "settings.local.json"]),
      ...filesIn(join(project, ".codex"), CODEX_FILES, "codex"),
      ...filesIn(join(project, ".github", "copilot"), ["settings.json", "settings.local.json"]),
      ...jsonFilesIn(join(project, ".github", "hooks")),
    ].map((found): HookSource => ({ ...found, project, owner: "workspace" })),
  );
  const sources = [
    ...filesIn(boundaries.home, ["hooks.json"])
      .filter(exists)
      .map((found) => personal(found, "own")),
    ...ofUser.filter(exists).map((found) => personal(found, "user")),
    ...ofProjects.filter(exists),
  ];
  // In a workspace that is the home folder, the person's files are also the workspace's.
  return [...new Map(sources.map((source) => [source.file, source])).values()];
}
