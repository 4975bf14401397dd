// Where each product keeps hooks.
import { join, resolve } from "node:path";
import { entriesOf, entryAt } from "../../os/files.ts";
import { claudeHome, codexHome } from "../../os/home.ts";
import { contains, realPath, withHome } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { HookSource } from "./hook.ts";

type Found = Pick<HookSource, "file" | "dialect" | "layer">;
type Layer = NonNullable<HookSource["layer"]>;

const CODEX_FILES = ["hooks.json", "config.toml"];
/** The more personal a file is, the higher. */
const RANKS = { project: 0, local: 1, user: 2 };

const filesIn = (folder: string, names: readonly string[], dialect: Found["dialect"] = "claude"): Found[] =>
  names.map((name) => ({ file: join(folder, name), dialect }));

function settingsIn(folder: string, product: Layer["product"], ...levels: Layer["level"][]): Found[] {
  return levels.map((level) => ({
    file: join(folder, level === "local" ? "settings.local.json" : "settings.json"),
    dialect: "claude",
    layer: { product, level, isSettings: true },
  }));
}

function copilotFilesIn(folder: string, level: Layer["level"]): Found[] {
  const names = entryAt(folder) ? entriesOf(folder).filter((name) => /^[^.].*\.json$/i.test(name)) : [];
  const layer = { product: "copilot", level, isSettings: false } as const;
  return filesIn(folder, names.toSorted()).map((found) => ({ ...found, layer }));
}

const exists = ({ file }: Found): boolean => entryAt(file) !== undefined;

/** The files that exist in one folder of a workspace. */
export function projectSources(project: string): HookSource[] {
  return [
    ...settingsIn(join(project, ".claude"), "claude", "project", "local"),
    ...filesIn(join(project, ".codex"), CODEX_FILES, "codex"),
    ...settingsIn(join(project, ".github", "copilot"), "copilot", "project", "local"),
    ...copilotFilesIn(join(project, ".github", "hooks"), "project"),
  ]
    .filter(exists)
    .map((found) => ({ ...found, project, owner: "workspace" }));
}

/**
 * Whether `disableAllHooks` in `settings` covers `source`. In the products themselves it covers all of their files, but
 * here a workspace must not switch off the person's own guards.
 */
export function governs(settings: HookSource, source: HookSource): boolean {
  const [from, to] = [settings.layer, source.layer];
  if (!from?.isSettings || from.product !== to?.product) return false;
  return RANKS[from.level] >= RANKS[to.level] && (settings.owner !== "workspace" || source.owner === "workspace");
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
  const ofUser = [
    ...settingsIn(claude, "claude", "user"),
    ...filesIn(codex, CODEX_FILES, "codex"),
    ...settingsIn(copilot, "copilot", "user"),
    ...copilotFilesIn(join(copilot, "hooks"), "user"),
  ];
  const repository = files.repository().find((root) => contains(root, folder)) ?? folder;
  const sources = [
    ...filesIn(boundaries.home, ["hooks.json"])
      .filter(exists)
      .map((found) => personal(found, "own")),
    ...ofUser.filter(exists).map((found) => personal(found, "user")),
    ...[...new Set([repository, folder])].flatMap(projectSources),
  ];
  // In a workspace that is the home folder, the person's files are also the workspace's. They keep their level.
  const byFile = new Map<string, HookSource>();
  for (const source of sources)
    byFile.set(source.file, { ...source, layer: byFile.get(source.file)?.layer ?? source.layer });
  return [...byFile.values()];
}
