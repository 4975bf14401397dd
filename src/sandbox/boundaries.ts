// What commands and file tools may not read, and may not write.
import { homedir } from "node:os";
import { basename, join, sep } from "node:path";
import { entriesOf } from "../os/files.ts";
import { contains, namesBelow } from "../os/paths.ts";
import { CREDENTIAL_VARIABLES, credentialPaths } from "./credentials.ts";
import { GIT_VARIABLES } from "./git-config.ts";
import { type GuardedPath, reserved, resolveGuards } from "./guards.ts";
import { gitControls, gitFolderOf, namedByGit, nearbyCheckouts } from "./repositories.ts";

/** Every path has its symbolic links resolved, like those in an action. */
export interface Boundaries {
  workspace: string;
  /** `CODE_MODE_HOME`, which may lie inside the workspace. */
  home: string;
  /** More to hide, such as the data folder of an editor that was started with `--user-data-dir`. */
  hidden?: readonly string[];
}

/** Shells, build tools and the desktop run these. They matter when the workspace or a grant covers them. */
const STARTUP_IN_HOME: GuardedPath[] = [
  ...[".bash_profile", ".bash_login", ".profile"].map(reserved),
  ...[".bashrc", ".bash_logout", ".zshrc", ".zshenv", ".zprofile", ".zlogin", ".cargo/config.toml"].map(reserved),
  ...["git", "fish", "autostart", "systemd", "environment.d"].map((name) => reserved(`.config/${name}`)),
  ...[".local/bin", ".cargo/bin", ".gradle/init.d"].map(reserved),
  ...["init.gradle", "init.gradle.kts", "gradle.properties"].map((name) => reserved(`.gradle/${name}`)),
  { path: ".vscode-server" },
  reserved("Library/LaunchAgents"),
];

/** Programs load these as soon as they appear, so a command may not create them either. */
const RESERVED_NAMES = [".git", ".vscode", ".code-mode", ".codex", ".mcp.json", ".agents", ".husky", ".devcontainer"];
/**
 * Other agents run the hooks and servers that these files name. The rest of their folders is plain text, and stays
 * writable so that `git checkout` can change it.
 */
const AGENT_SETTINGS = [
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".cursor/hooks.json",
  ".cursor/mcp.json",
  ".gemini/settings.json",
  ".github/hooks",
];
// Matched in any letter case, because most macOS and Windows file systems ignore it.
const PROTECTED_NAME = /^(\.(git|husky|vscode|devcontainer|code-mode|codex|agents|mcp\.json)|.+\.code-workspace)$/i;
const CREDENTIAL_NAME = /^\.(ssh|aws|gnupg|netrc|git-credentials)$/i;
const ENV_FILE = /^(\.env(\..+)?|.+\.env|\.envrc|\.dev\.vars)$/i;
/** These are committed, so what they hold is no secret. */
const ENV_TEMPLATE = /\.(example|sample|template|dist|defaults)(\.env)?$/i;

const covers = (folder: string, target: string): boolean => contains(folder.toLowerCase(), target.toLowerCase());

/** Where a workspace keeps its saved cells. */
export const SAVED_CELLS_FOLDER = join(".code-mode", "tools");

/** Whether a write here could add or change a saved cell, of this workspace or of one below it. */
export function holdsSavedCells(target: string): boolean {
  return `${target}${sep}`.toLowerCase().includes(`${sep}${SAVED_CELLS_FOLDER}${sep}`);
}

/** The environment variables that change where hidden or protected files are. */
export const LOCATION_VARIABLES = [...CREDENTIAL_VARIABLES, ...GIT_VARIABLES];

/** What may be neither read nor written. */
export function hiddenPaths({ home, hidden = [] }: Boundaries): GuardedPath[] {
  const keys = join(homedir(), ".ssh");
  return resolveGuards(
    [home, ...hidden, ...credentialPaths()].map((path) => ({ path, reserved: path === home || path === keys })),
  );
}

/**
 * The paths that stay read-only inside writable folders. A git folder is one of them unless it lies in one of
 * `granted`, in which case only its hooks and configuration are. The repositories between the workspace and `cwd` count
 * too. The git folders in `unguarded` have their hooks and configuration open as well.
 */
export function protectedPaths(
  workspace: string,
  cwd: string,
  granted: readonly string[],
  unguarded: readonly string[] = [],
): GuardedPath[] {
  const keepsSettings = (folder: string | undefined): boolean => !folder || !unguarded.includes(folder);
  const isGuarded = (name: string): boolean => name !== ".husky" || unguarded.length === 0;
  const present = entriesOf(workspace).filter((name) => PROTECTED_NAME.test(name) && isGuarded(name));
  const checkouts = nearbyCheckouts(workspace, cwd);
  const guarded = unguarded.length === 0 ? checkouts : checkouts.filter((each) => keepsSettings(gitFolderOf(each)));
  const user = homedir();
  const guards = resolveGuards([
    ...[...RESERVED_NAMES, ...AGENT_SETTINGS].filter(isGuarded).map((name) => reserved(join(workspace, name))),
    ...present.map((name) => ({ path: join(workspace, name) })),
    ...guarded
      .flatMap((checkout) => [join(checkout, ".git"), gitFolderOf(checkout) ?? []].flat())
      .map((path) => ({ path })),
    ...STARTUP_IN_HOME.map((guard) => ({ ...guard, path: join(user, guard.path) })),
  ]);
  const controls = resolveGuards([...namedByGit(guarded), ...granted.filter(keepsSettings).flatMap(gitControls)]);
  return [...guards.filter(({ path }) => !granted.some((folder) => contains(folder, path))), ...controls];
}

/** A workspace that the person opened inside a hidden folder is not hidden itself. */
export function isHidden(target: string, boundaries: Boundaries, hidden = hiddenPaths(boundaries)): boolean {
  const { workspace } = boundaries;
  const opened = (path: string): boolean => path !== workspace && covers(path, workspace) && covers(workspace, target);
  return hidden.some(({ path }) => covers(path, target) && !opened(path));
}

/** Git, the editor or a shell runs what such a file holds, so writing one is as good as running a command. */
export function isProtected(
  target: string,
  { workspace }: Boundaries,
  guards = protectedPaths(workspace, workspace, []),
): boolean {
  if (namesBelow(workspace, target)?.some((name) => PROTECTED_NAME.test(name))) return true;
  const folded = target.toLowerCase();
  return guards.some(({ path }) => contains(path.toLowerCase(), folded));
}

/** Whether this is `.env` or a similar file. Commands can read these, since builds need them. */
export function isEnvFile(file: string): boolean {
  const name = basename(file);
  return ENV_FILE.test(name) && !ENV_TEMPLATE.test(name);
}

export function mayHoldSecrets(target: string, { workspace }: Boundaries): boolean {
  const names = namesBelow(workspace, target) ?? target.split(sep);
  return isEnvFile(target) || names.some((name) => CREDENTIAL_NAME.test(name));
}
