// The lines that a review's row adds and removes. Each step has its own count, but their sum counts a line once for
// every step that touched it, which the row's diff does not.
import { codeOf } from "../base/errors.ts";
import type { Version } from "../journal/change-records.ts";
import { sameVersion, type Step, totalLines } from "../journal/state/file-history.ts";
import { diffTexts } from "../tools/edits/diff.ts";
import type { Versions } from "./versions.ts";

type Counts = ReturnType<typeof totalLines>;

/** One list compares only this much new text, and at least `each` counts for a file. Its other rows show the sum. */
const COMPARED = { characters: 4 * 1024 * 1024, each: 4096 };
const MAX_REMEMBERED = 50_000;

/** By the hashes of two contents. A review is listed again after every step. */
const remembered = new Map<string, Counts>();

const hashOf = (version: Version): string => ("hash" in version ? version.hash : "");

/** Counts the rows of one list. */
export class LineCounter {
  readonly #versions: Versions;
  #left = COMPARED.characters;

  constructor(versions: Versions) {
    this.#versions = versions;
  }

  async count(steps: readonly Step[]): Promise<Counts> {
    const [{ path, before }, { after }] = [steps[0], steps.at(-1)] as [Step, Step];
    // What somebody else changed between two steps must not count as the agent's.
    const isUnbroken = steps.every((step, at) => at === 0 || sameVersion((steps[at - 1] as Step).after, step.before));
    if (steps.length === 1 || !isUnbroken || [before, after].some(({ type }) => type === "uncopied"))
      return totalLines(steps);
    const key = `${hashOf(before)} ${hashOf(after)}`;
    const counts = remembered.get(key) ?? (await this.#compare(path, before, after));
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    if (counts) remembered.set(key, counts);
    return counts ?? totalLines(steps);
  }

  async #compare(path: string, before: Version, after: Version): Promise<Counts | undefined> {
    if (this.#left <= 0) return undefined;
    try {
      const [old, fresh] = await Promise.all([before, after].map((version) => this.#versions.textOf(path, version)));
      this.#left -= Math.max(COMPARED.each, (old?.length ?? 0) + (fresh?.length ?? 0));
      const { added, removed } = diffTexts(old, fresh, 0);
      return { added, removed };
    } catch (error) {
      if (codeOf(error) !== "not_found") throw error;
      return undefined;
    }
  }
}
