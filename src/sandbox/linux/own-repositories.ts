// A mount cannot be deleted or moved, so a nested repository that the thread's commands made gets none. What they write
// to its hooks and configuration is checked after each command instead.
import { appendFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entryAt, readSmallFile } from "../../os/files.ts";
import { contains } from "../../os/paths.ts";
import type { Layout } from "../layout.ts";
import type { Scratch } from "../scratch.ts";

/** File times lag the clock by up to one tick. */
const TICK_MS = 4;

export class OwnRepositories {
  readonly #file: string;
  /** When the thread's awaited commands ran. The file keeps that for the next helper. */
  readonly #runs: number[][];
  #newestSeen = 0;

  constructor({ root }: Scratch) {
    this.#file = join(root, "runs");
    this.#runs = readSmallFile(this.#file)
      .split("\n")
      .map((line) => line.split(" ").map(Number));
  }

  /** Returns whether that changes the verdict on a repository that a plan was made with. */
  noteRun(from: number, to: number): boolean {
    this.#runs.push([from, to]);
    attempt(() => appendFileSync(this.#file, `${from} ${to}\n`));
    return this.#newestSeen >= from - TICK_MS;
  }

  /** The layout without its rules for these repositories' git folders. */
  unguard(layout: Layout, roots: readonly string[]): Layout {
    const isNested = (path: string): boolean =>
      !roots.includes(dirname(path)) &&
      layout.rules.some((rule) => rule.access === "write" && roots.includes(rule.path) && contains(rule.path, path));
    const own = layout.rules
      .filter(
        ({ path, access }) =>
          basename(path) === ".git" && access !== "hidden" && isNested(path) && this.#wasMadeInRun(path),
      )
      .map(({ path }) => path);
    const isInOwn = (path: string): boolean => own.some((folder) => contains(folder, path));
    return {
      ...layout,
      rules: layout.rules.filter(({ path, access }) => access === "hidden" || !isInOwn(path)),
      newGitFolders: [...layout.newGitFolders, ...own],
    };
  }

  #wasMadeInRun(folder: string): boolean {
    const entry = entryAt(folder);
    const bornAt = entry?.isDirectory() ? entry.birthtimeMs : 0;
    this.#newestSeen = Math.max(this.#newestSeen, bornAt);
    return this.#runs.some(([from = 0, to = 0]) => from > 0 && bornAt >= from - TICK_MS && bornAt <= to);
  }
}
