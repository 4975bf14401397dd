import { realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import type { Boundaries } from "../sandbox/boundaries.ts";
import { PrivateScan } from "../sandbox/private-scan.ts";
import { FilePolicy } from "./file-policy.ts";
import { RuleFiles } from "./rules/rule-files.ts";

/** What every workspace of one owner is told by the editor or the terminal. */
export interface WorkspaceEnvironment {
  /** `CODE_MODE_HOME`. */
  home: string;
  /** The folder with the programs that we ship. */
  binDir: string;
  /** More for the sandbox to hide, such as the editor's own data. */
  hidden: readonly string[];
  isTrusted: () => boolean;
  /** The person's own patterns for private files. */
  privatePaths?: (() => readonly string[]) | undefined;
  /** What the command line grants, for as long as this process runs. */
  grants?: readonly Access[] | undefined;
  /** Nobody is there to answer, so every question will be denied. */
  unattended?: boolean | undefined;
  /** Every root folder of the editor's window. Absent in a terminal. */
  workspaceFolders?: (() => readonly string[]) | undefined;
}

/** What the threads that work in one folder share. */
export class WorkspaceScope {
  /** With symbolic links resolved. */
  readonly folder: string;
  readonly isTrusted: () => boolean;
  readonly boundaries: Required<Boundaries>;
  readonly rules: RuleFiles;
  readonly files: FilePolicy;
  readonly binDir: string;
  readonly privatePaths: () => readonly string[];
  readonly scan = new PrivateScan();
  readonly runGrants: readonly Access[];
  readonly unattended: boolean;
  readonly #windowFolders: (() => readonly string[]) | undefined;
  #known = { folders: "", roots: [] as string[] };

  constructor(folder: string, environment: WorkspaceEnvironment) {
    const { home, binDir, hidden, isTrusted, workspaceFolders } = environment;
    this.binDir = binDir;
    this.privatePaths = environment.privatePaths ?? (() => []);
    this.runGrants = environment.grants ?? [];
    this.unattended = environment.unattended ?? false;
    this.folder = folder;
    this.isTrusted = isTrusted;
    this.boundaries = { workspace: folder, home: realPath(home), hidden };
    this.rules = new RuleFiles({ home: this.boundaries.home, binDir, workspace: folder, trusted: isTrusted });
    this.files = new FilePolicy(this.boundaries, this.otherRoots, this.privatePaths);
    this.#windowFolders = workspaceFolders;
  }

  /** The window's other folders, with links resolved. A folder that is not open in the window gets none of them. */
  readonly otherRoots = (): readonly string[] => {
    const given = this.#windowFolders?.() ?? [];
    if (given.join("\0") !== this.#known.folders) {
      const real = given.map((folder) => realPath(folder));
      const roots = real.includes(this.folder) ? real.filter((root) => root !== this.folder) : [];
      this.#known = { folders: given.join("\0"), roots };
    }
    return this.#known.roots;
  };
}

/** Gives the scope of a folder. It is the same one for as long as any thread uses it. */
export function workspaceScopes(environment: WorkspaceEnvironment): (folder: string) => WorkspaceScope {
  const scopes = new Map<string, WeakRef<WorkspaceScope>>();
  return (folder) => {
    const scope = scopes.get(folder)?.deref() ?? new WorkspaceScope(folder, environment);
    scopes.set(folder, new WeakRef(scope));
    return scope;
  };
}
