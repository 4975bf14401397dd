import { homedir } from "node:os";
import { FileMemo } from "../os/file-memo.ts";
import { contains, namesBelow, realPath } from "../os/paths.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import {
  type Boundaries,
  hiddenPaths,
  holdsSavedCells,
  isHidden,
  isProtected,
  mayHoldSecrets,
  protectedPaths,
} from "../sandbox/boundaries.ts";
import type { GuardedPath } from "../sandbox/guards.ts";
import { PrivatePatterns } from "../sandbox/private-patterns.ts";
import { repositoryOf } from "../sandbox/readable.ts";
import { HomeSkills } from "./home-skills.ts";
import { allow, ask, FULL_ACCESS, UNTRUSTED_POLICY, type Verdict } from "./verdict.ts";

/** Finding the hidden paths takes dozens of system calls, and a cell may read thousands of files a second. */
const HIDDEN_FRESH_MS = 1000;

const IN_WORKSPACE = allow("It is inside the workspace.");
const IN_REPOSITORY = allow("It is inside the workspace's repository.");
const IN_SKILL = allow("It is part of one of your skills.");
const OUTSIDE = ask("The path is outside the workspace.");
const OWN_DATA: Verdict = { ...ask("The path holds Code Mode's own threads and rules."), personOnly: true };
const SAVED_CELL: Verdict = { ...ask("The file becomes a tool for every thread here."), personOnly: true };
const HIDDEN = ask("The path holds credentials or other private data.");
const PRIVATE = ask("The path matches one of your private patterns.");
const SECRET = ask("The file may hold secrets.");
const askAboutEdit = (why: string): Verdict => ({ ...ask(why), cellScope: "edits" });

/** The file tools keep the sandbox's boundaries, and ask where a command would be stopped. */
export class FilePolicy {
  readonly homeSkills = new HomeSkills(() => this.repository());
  readonly #boundaries: Boundaries;
  readonly #otherRoots: () => readonly string[];
  #hidden = { guards: [] as GuardedPath[], inWorkspace: [] as string[], foundAt: -Infinity };
  #repository = { folders: [] as string[], roots: "", foundAt: -Infinity };
  readonly #privatePaths: () => readonly string[];
  #patterns = { key: "", patterns: new PrivatePatterns([], []) };
  /** The protected paths of each root. */
  readonly #protected = new Map<string, FileMemo<GuardedPath[]>>();
  /** The roots for which those were checked since the event loop last turned, which covers all the paths of one edit. */
  readonly #checked = new Set<string>();

  constructor(
    boundaries: Boundaries,
    otherRoots: () => readonly string[] = () => [],
    privatePaths: () => readonly string[] = () => [],
  ) {
    this.#privatePaths = privatePaths;
    this.#boundaries = boundaries;
    this.#otherRoots = otherRoots;
  }

  /** `target` has its symbolic links resolved. For the files in a folder that was read, see `mayReveal`. */
  decide(kind: "read" | "write", target: string, settings: ThreadSettings): Verdict {
    const untrusted = kind === "write" && settings["approvals.policy"] === "untrusted";
    if (settings.sandbox === "danger-full-access") return untrusted ? askAboutEdit(UNTRUSTED_POLICY) : FULL_ACCESS;

    const root = this.#rootOf(target);
    const secrecy = this.#secrecy(target, root);
    if (secrecy) return secrecy;
    if (root === undefined) {
      if (kind === "read" && this.isInRepository(target)) return IN_REPOSITORY;
      return kind === "read" && this.homeSkills.partAt(target) === "skill" ? IN_SKILL : OUTSIDE;
    }
    if (kind === "read") return IN_WORKSPACE;
    if (isProtected(target, this.#around(root), this.#protectedIn(root)))
      return holdsSavedCells(target) ? SAVED_CELL : ask("Git, the editor or an agent may run what this file holds.");
    if (settings.sandbox === "read-only") return askAboutEdit("The sandbox mode is read-only.");
    return untrusted ? askAboutEdit(UNTRUSTED_POLICY) : IN_WORKSPACE;
  }

  isPrivate(target: string): boolean {
    return this.#secrecy(target, this.#rootOf(target)) !== undefined;
  }

  /** Whether it is among the places that hold credentials or Code Mode's own data. */
  isHidden(target: string): boolean {
    return this.#isHidden(target, this.#rootOf(target));
  }

  /** The workspace's roots, the checkouts that they are part of, and their git folders. */
  repository(): string[] {
    const roots = [this.#boundaries.workspace, ...this.#otherRoots()];
    if (roots.join("\0") !== this.#repository.roots || performance.now() - this.#repository.foundAt > HIDDEN_FRESH_MS) {
      const folders = new Set([...roots, ...roots.flatMap((root) => repositoryOf(root, realPath(homedir())))]);
      const outermost = [...folders].filter(
        (path) => ![...folders].some((other) => other !== path && contains(other, path)),
      );
      this.#repository = { folders: outermost, roots: roots.join("\0"), foundAt: performance.now() };
    }
    return this.#repository.folders;
  }

  isInRepository(target: string): boolean {
    return this.repository().some((folder) => contains(folder, target));
  }

  privatePatterns(): PrivatePatterns {
    const [written, roots] = [this.#privatePaths(), [this.#boundaries.workspace, ...this.#otherRoots()]];
    const key = written.length === 0 ? "" : JSON.stringify([written, roots]);
    if (key !== this.#patterns.key) this.#patterns = { key, patterns: new PrivatePatterns(written, roots) };
    return this.#patterns.patterns;
  }

  /** Whether a file may be shown with no question of its own, to a call that was allowed to read `within`. */
  mayReveal(target: string, within: string | undefined, settings: ThreadSettings): boolean {
    const verdict = this.decide("read", target, settings);
    if (verdict.kind === "allow" || within === undefined) return verdict.kind === "allow";
    if (verdict === OUTSIDE) return true;
    return verdict === this.decide("read", within, settings);
  }

  #rootOf(target: string): string | undefined {
    const { workspace } = this.#boundaries;
    const holds = (root: string): boolean => namesBelow(root, target) !== undefined;
    return holds(workspace) ? workspace : this.#otherRoots().find(holds);
  }

  #secrecy(target: string, root: string | undefined): Verdict | undefined {
    if (contains(this.#boundaries.home, target)) return OWN_DATA;
    if (this.#isHidden(target, root)) return HIDDEN;
    if (this.privatePatterns().covers(target)) return PRIVATE;
    return mayHoldSecrets(target, this.#around(root)) ? SECRET : undefined;
  }

  #isHidden(target: string, root: string | undefined): boolean {
    const { guards, inWorkspace } = this.#findHidden();
    const mayBeHidden = root !== this.#boundaries.workspace || inWorkspace.length > 0;
    return mayBeHidden && isHidden(target, this.#around(root), guards);
  }

  #around(root = this.#boundaries.workspace): Boundaries {
    return root === this.#boundaries.workspace ? this.#boundaries : { ...this.#boundaries, workspace: root };
  }

  #findHidden(): { guards: GuardedPath[]; inWorkspace: string[] } {
    if (performance.now() - this.#hidden.foundAt > HIDDEN_FRESH_MS) {
      const guards = hiddenPaths(this.#boundaries);
      const inWorkspace = guards.map(({ path }) => path).filter((path) => contains(this.#boundaries.workspace, path));
      this.#hidden = { guards, inWorkspace, foundAt: performance.now() };
    }
    return this.#hidden;
  }

  #protectedIn(root: string): GuardedPath[] {
    if (this.#checked.size === 0) setImmediate(() => this.#checked.clear());
    const known = this.#protected.get(root);
    const isCurrent = known && (this.#checked.has(root) || known.isCurrent);
    const memo = isCurrent ? known : new FileMemo(() => protectedPaths(root, root, []), HIDDEN_FRESH_MS);
    this.#protected.set(root, memo);
    this.#checked.add(root);
    return memo.value;
  }
}
