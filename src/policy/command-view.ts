// What a workspace's commands can see, as the owner needs to know it: to ask beforehand, and to explain a failure.
import { dirname } from "node:path";
import { CodeModeError } from "../base/errors.ts";
import { entryAt } from "../os/files.ts";
import { contains, realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { mayHoldSecrets } from "../sandbox/boundaries.ts";
import type { Obstacle } from "../sandbox/failures.ts";
import { canShow, isVisible, type Layout, OWN_FOLDERS, planView, SOCKET_FOLDERS } from "../sandbox/layout.ts";
import type { Env } from "../sandbox/user-folders.ts";
import type { WorkspaceScope } from "./workspace-scope.ts";

/** Each costs every command a mount. */
const MAX_PRIVATE_PATHS = 1000;

export class CommandView {
  /** The thread's own, and one to read each folder of the person's skills. */
  readonly grants: readonly Access[];
  readonly #workspace: WorkspaceScope;
  readonly #given: readonly Access[];
  readonly #env: Env;
  #rules: Layout["rules"] | undefined;

  constructor(workspace: WorkspaceScope, grants: readonly Access[], env: Env) {
    this.#workspace = workspace;
    this.#given = grants;
    const { files } = workspace;
    const skills = files.homeSkills.current().open.filter((path) => !files.isPrivate(path));
    this.grants = [...grants, ...skills.map((path): Access => ({ type: "read", path }))];
    this.#env = env;
  }

  /** Undefined for a path that commands can read, or that is no file or folder. Its links are resolved. */
  readonly obstacleAt = (path: string): Obstacle | undefined => {
    const { boundaries, files } = this.#workspace;
    const entry = entryAt(path);
    if (!(entry?.isFile() || entry?.isDirectory()) || OWN_FOLDERS.test(path)) return undefined;
    if (SOCKET_FOLDERS.test(path)) return "private";
    const patterns = files.privatePatterns();
    const isSecret = (target: string): boolean => patterns.covers(target) || this.#isSecretOutside(target);
    if (this.#reads().some((granted) => contains(granted, path) && isSecret(granted))) return undefined;
    if (patterns.covers(path)) return "private";
    if (this.#isSecretOutside(path)) return files.isHidden(path) ? "private" : "ungranted";
    if (files.isInRepository(path) && !files.isHidden(path)) return undefined;
    if (this.#isBesideSkill(path)) return "ungranted";
    const permissions = { mode: "read-only", grants: this.grants, roots: this.#workspace.otherRoots() } as const;
    this.#rules ??= planView(boundaries, permissions, this.#env).rules;
    if (isVisible(path, this.#rules)) return undefined;
    return files.isHidden(path) ? "private" : "ungranted";
  };

  /** The grants that would let a command read the paths that it names. Private paths are not offered. */
  readsNeeded(named: readonly string[]): Access[] {
    const paths = [...new Set(named.map((path) => realPath(path)))].filter(
      (path) => this.obstacleAt(path) === "ungranted",
    );
    const isCovered = (path: string): boolean =>
      !this.#isSecretOutside(path) && paths.some((other) => contains(other, dirname(path)));
    return paths.filter((path) => !isCovered(path)).map((path) => ({ type: "read", path }));
  }

  /** What only a search finds: the matches of the person's patterns, and secret files and sockets in granted folders. */
  async findPrivate(): Promise<string[]> {
    const { files, scan, boundaries } = this.#workspace;
    const patterns = files.privatePatterns();
    const kind = JSON.stringify(this.#workspace.privatePaths());
    const isClosed = (path: string): boolean => patterns.covers(path) || files.isHidden(path);
    const reads = this.#reads().filter((path) => !isClosed(path) && !this.#isSecretOutside(path));
    const home = realPath(this.#env.HOME ?? "/");
    const own = patterns.isEmpty
      ? []
      : [...files.repository(), ...patterns.bases.filter((base) => !contains(base, home))];
    const found = await Promise.all([
      ...own.map(async (folder) =>
        patterns.covers(folder) ? [folder] : scan.find(folder, kind, (path) => patterns.matches(path)),
      ),
      ...reads.map((folder) =>
        scan.find(folder, `granted ${kind}`, (path, entry) => {
          if (entry.isSymbolicLink()) return false;
          const isSpecial = !entry.isFile() && !entry.isDirectory();
          const isSecret = entry.name.includes(".") && mayHoldSecrets(path, boundaries);
          return (
            patterns.matches(path) ||
            SOCKET_FOLDERS.test(path) ||
            (entry.name === ".git" && this.#isBesideSkill(path)) ||
            ((isSpecial || isSecret) && !files.isInRepository(path))
          );
        }),
      ),
    ]);
    const strays = files.homeSkills.current().strays.filter((path) => this.#isBesideSkill(path));
    const paths = [...new Set([...found.flat(), ...strays])].filter(
      (path) => entryAt(path)?.isSymbolicLink() === false,
    );
    if (paths.length <= MAX_PRIVATE_PATHS) return paths;
    throw new CodeModeError(
      "limit_exceeded",
      `The sandbox can hide at most ${MAX_PRIVATE_PATHS} private files, and found ${paths.length}, such as ${paths[0]}. ` +
        "The user can name their folders in the private patterns, or let commands read a smaller folder.",
    );
  }

  #reads(): string[] {
    const { home } = this.#workspace.boundaries;
    return this.grants.flatMap((grant) => (grant.type === "read" && canShow(grant.path, home) ? grant.path : []));
  }

  #isBesideSkill(path: string): boolean {
    const isGranted = this.#given.some((grant) => "path" in grant && contains(grant.path, path));
    return !isGranted && this.#workspace.files.homeSkills.partAt(path) === "stray";
  }

  /** The repository's own secret files can be read, since builds need them and their values are masked. */
  #isSecretOutside(path: string): boolean {
    const { files, boundaries } = this.#workspace;
    return mayHoldSecrets(path, boundaries) && !files.isInRepository(path);
  }
}
