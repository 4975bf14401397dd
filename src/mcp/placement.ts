// Whether a stdio server runs the workspace's code, and what its command line shows that it would need in the sandbox.
import path from "node:path";
import { entryAt } from "../os/files.ts";
import { ancestry, contains, realPath } from "../os/paths.ts";
import { CommandView } from "../policy/command-view.ts";
import { whyConfined } from "../policy/workspace-code.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Access } from "../protocol/app/access.ts";
import { isMovable } from "../sandbox/caches.ts";
import { foreseeInstalls } from "../sandbox/needs.ts";
import { followScript } from "../sandbox/programs.ts";
import { pathsNamed } from "../sandbox/read-needs.ts";
import { userFolders } from "../sandbox/user-folders.ts";
import { findProgram, type ProcessConfig, setVariables } from "./process.ts";
import { type EntryInContext, envFileOf } from "./variables.ts";

/** The files that mark the top of a program's own folder. */
const PACKAGE_MARKS = ["package.json", "pyproject.toml", "pyvenv.cfg"];

/** Whether the agent could change what is at this path, or where it leads. */
export const isInWorkspace = (file: string, folders: readonly string[]): boolean =>
  [file, realPath(file)].some((place) => folders.some((folder) => contains(folder, place)));

export const isListedByWorkspace = ({ entry, folders }: EntryInContext): boolean =>
  entry.folder !== null || (!entry.startIn && isInWorkspace(entry.source, folders));

/** Why the server belongs in the sandbox, as a clause. Undefined if it does not. */
export function whyServerIsConfined(context: EntryInContext, config: ProcessConfig): string | undefined {
  const { entry, folders } = context;
  const { command, args, cwd, env } = config;
  const words = [
    findProgram(config) ?? command,
    ...args,
    ...Object.values(setVariables(env)),
    envFileOf(context) ?? "",
  ];
  // Our own folder may lie in a workspace that is the home folder, and the agent still cannot write there.
  const startsIn = cwd === entry.startIn ? path.parse(cwd).root : cwd;
  const why = whyConfined({ isListedByWorkspace: isListedByWorkspace(context), cwd: startsIn, words }, folders);
  return why ?? (entry.sandboxEnabled ? "its entry asks for that" : undefined);
}

/** Our PATH without the workspace's folders, such as an active `.venv`, where the agent could put any program. */
export function pathOutside(folders: readonly string[]): string {
  const isSafe = (folder: string): boolean => path.isAbsolute(folder) && !isInWorkspace(folder, folders);
  return (process.env.PATH ?? "").split(path.delimiter).filter(isSafe).join(path.delimiter);
}

/** A script needs the rest of its package, and the packages beside it. */
function packageOf(file: string): string {
  const [project = file] = file.split(`${path.sep}node_modules${path.sep}`);
  if (project !== file) return path.join(project, "node_modules");
  const home = realPath(userFolders(process.env).home);
  const isPackage = (folder: string): boolean =>
    !contains(folder, home) && PACKAGE_MARKS.some((name) => entryAt(path.join(folder, name)));
  return (entryAt(file)?.isDirectory() ? undefined : ancestry(path.dirname(file)).find(isPackage)) ?? file;
}

export interface Foreseen {
  needs: Access[];
  /** Those that need no question, since the person wrote what shows them and the agent has no say in it. */
  given: Access[];
}

export function foresee(context: EntryInContext, config: ProcessConfig, workspace: WorkspaceScope): Foreseen {
  const { command, args, cwd } = config;
  const isOpen = (file: string | undefined): boolean =>
    file !== undefined && file !== context.entry.startIn && isInWorkspace(file, context.folders);
  const env = setVariables(config.env);
  const steps = followScript([[command, ...args]], cwd, { ...process.env, ...env });
  const named = pathsNamed(steps, Object.values(env), cwd).filter((file) => !isOpen(path.resolve(file)));
  const packages = named.flatMap((file) => [path.resolve(file), realPath(file)]).map(packageOf);
  const reads = new CommandView(workspace, [], process.env).readsNeeded([...named, ...packages]);
  const installs = foreseeInstalls(steps);
  const registries = installs.flatMap((install) => install.registries);
  // A cache that can move goes to the server's own /tmp. Any other is shared with all projects, so it always asks.
  const caches = installs
    .flatMap((install) => install.caches)
    .filter((cache) => "path" in cache && !isMovable(cache.path, process.env));
  const needs = [...reads, ...registries, ...caches];
  if (isListedByWorkspace(context) || isOpen(envFileOf(context))) return { needs, given: [] };
  // The workspace's `.npmrc` would name the registry, or its own program would be the first to connect.
  return { needs, given: isOpen(cwd) || isOpen(findProgram(config)) ? reads : [...reads, ...registries] };
}
