// Working out a command's mounts takes hundreds of system calls, and thousands with many submodules. So a plan is kept
// for as long as the files that it rests on stay the same.
import { homedir } from "node:os";
import { sha256 } from "../../os/digest.ts";
import { FileMemo } from "../../os/file-memo.ts";
import { entryAt, identityOf } from "../../os/files.ts";
import { outermost, realPath } from "../../os/paths.ts";
import type { Launch } from "../launch/launcher.ts";
import { type Layout, type Permissions, planLayout } from "../layout.ts";
import { repositoryOf } from "../readable.ts";
import type { HelperSetup } from "./channel.ts";
import { ForeignSockets } from "./foreign-sockets.ts";
import { cover, type MountPlan, planMounts } from "./mounts.ts";
import { OwnRepositories } from "./own-repositories.ts";

const MAX_PLANS = 8;

export interface Plan extends MountPlan {
  layout: Layout;
  /** Equal for two plans if a jail that was opened for one confines a command as the other says. */
  key: string;
}

export class Plans {
  readonly #repositories: OwnRepositories;
  readonly #setup: HelperSetup;
  readonly #sockets = new ForeignSockets();
  /** The most recently used last. */
  readonly #known = new Map<string, FileMemo<Plan>>();

  constructor(setup: HelperSetup) {
    this.#setup = setup;
    this.#repositories = new OwnRepositories(setup.scratch);
    // The first search of a large workspace takes a while, and a sandbox often starts before its first command.
    void this.#sockets.find(withRepositories([setup.boundaries.workspace]), "read-only");
  }

  /** Notes when an awaited command ran, since a repository that was born then is the thread's own. */
  noteRun(from: number, to: number): void {
    if (this.#repositories.noteRun(from, to)) this.#known.clear();
  }

  async planFor({ cwd, env }: Launch, permissions: Permissions): Promise<Plan> {
    const roots = [this.#setup.boundaries.workspace, ...(permissions.roots ?? [])];
    const found = await this.#sockets.find(withRepositories(roots), permissions.mode);
    const request = JSON.stringify([permissions, cwd, env]);
    const known = this.#known.get(request);
    const memo = known?.isCurrent ? known : new FileMemo(() => this.#plan(cwd, env, permissions, roots));
    this.#known.delete(request);
    this.#known.set(request, memo);
    for (const old of [...this.#known.keys()].slice(0, -MAX_PLANS)) this.#known.delete(old);

    const plan = memo.value;
    const { mounts, covered } = cover(plan.mounts, found, plan.layout.rules, this.#setup.scratch);
    return covered.length === 0 ? plan : { ...plan, mounts, key: `${plan.key} ${keyOf(covered)}` };
  }

  #plan(cwd: string, env: Launch["env"], permissions: Permissions, roots: readonly string[]): Plan {
    const { boundaries, scratch } = this.#setup;
    const layout = this.#repositories.unguard(planLayout(boundaries, permissions, cwd, scratch.temp, env), roots);
    const plan = planMounts(layout, scratch, roots);
    const sources = plan.mounts.flatMap(({ source }) => source ?? []);
    const places = keyOf([cwd, ...sources, ...plan.mountPoints]);
    return { ...plan, layout, key: sha256(JSON.stringify([plan.mounts, places, env])) };
  }
}

/** Commands also see the repository that a root is part of. */
function withRepositories(roots: readonly string[]): string[] {
  const folders = roots.flatMap((root) => [root, ...repositoryOf(root, realPath(homedir()))]);
  return outermost([...new Set(folders)]);
}

/** Replacing a file from outside removes the mount on it, so a key holds inodes and times as well as paths. */
const keyOf = (paths: readonly string[]): string =>
  JSON.stringify(paths.map((path) => [path, identityOf(entryAt(path))]));
