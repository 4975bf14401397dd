// Plans an undo or a redo of many files. It holds no file's content unless that is the result of a merge.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, codeOf } from "../base/errors.ts";
import type { Version } from "../journal/change-records.ts";
import { modeOf, sameVersion, type Step, type Transition } from "../journal/state/file-history.ts";
import { entryAt } from "../os/files.ts";
import { ancestry } from "../os/paths.ts";
import type { NotCovered } from "../protocol/app/changes.ts";
import { ABSENT } from "../tools/edits/file-state.ts";
import { takeBack } from "./taking-back.ts";
import { COPY_GONE, type Side, type Versions, withoutContent } from "./versions.ts";

/** One file's changes to take back, and the steps that are then undone or redone. */
export interface FileReversal {
  path: string;
  transitions: readonly Transition[];
  steps: readonly Step[];
}

export interface PlannedFile extends FileReversal {
  /** What the path holds when its turn comes. */
  now: Version;
  wanted: Side;
}

export interface Reversal {
  /** In the order to write them. */
  files: PlannedFile[];
  conflicts: string[];
  notCovered: NotCovered[];
}

export const needsWrite = ({ now, wanted }: PlannedFile): boolean =>
  !sameVersion(now, wanted) || (modeOf(wanted) ?? modeOf(now)) !== modeOf(now);

/** Whether a folder that a step made holds only what is being taken back. */
function willVanish(folder: string, paths: ReadonlyMap<string, unknown>, made: ReadonlySet<string>): boolean {
  const isGoing = (path: string, isFolder: boolean): boolean =>
    isFolder ? made.has(path) && willVanish(path, paths, made) : paths.has(path);
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true }));
  return entries?.every((entry) => isGoing(join(folder, entry.name), entry.isDirectory())) ?? false;
}

/** The order of writing. A folder must be writable while its files change, and may take a removed file's place. */
const RANK = { unlockFolder: 0, remove: 1, write: 2, makeFolder: 3, lockFolder: 4 };

function rankOf({ now, wanted }: PlannedFile): number {
  if (wanted.type !== "folder") return wanted.type === "absent" ? RANK.remove : RANK.write;
  if (now.type !== "folder") return RANK.makeFolder;
  return (wanted.mode & 0o700) === 0o700 ? RANK.unlockFolder : RANK.lockFolder;
}

/** `made` are the folders that may go once they are empty. */
export async function planReversal(
  reversals: readonly FileReversal[],
  { made, force }: { made: ReadonlySet<string>; force: boolean },
  versions: Versions,
): Promise<Reversal> {
  const { buffers } = versions;
  const byPath = new Map(reversals.map((each) => [each.path, each]));
  const planned = new Map<string, PlannedFile>();
  const conflicts = new Set<string>();
  const notCovered: NotCovered[] = [];
  const isRemoved = (path: string): boolean => {
    const { now, wanted } = planned.get(path) ?? {};
    return now?.type === "link" && wanted?.type === "absent";
  };

  /** Whether a file that stays has the name of a folder that this path needs. */
  function isBeneathFile(path: string): boolean {
    const nearest = ancestry(dirname(path)).find((each) => entryAt(each));
    if (nearest === undefined || !entryAt(nearest)?.isFile()) return false;
    const wanted = planned.get(nearest)?.wanted;
    return !wanted || "hash" in wanted;
  }

  /** Undefined for a conflict. */
  async function plan(reversal: FileReversal): Promise<PlannedFile | undefined> {
    const { path, transitions } = reversal;
    let now = await versions.current(path);
    if (now.type !== "absent" && ancestry(path).some(isRemoved)) now = ABSENT;
    const wasFile = transitions.some(({ before }) => "hash" in before);
    if (now.type === "folder" && wasFile && made.has(path) && willVanish(path, byPath, made)) now = ABSENT;
    const { forced: wanted, hasConflict } = await takeBack(path, transitions, now, versions);
    if (now.type === "buffer" && wanted.type !== "buffer" && wanted.type !== "file") {
      // An unsaved file cannot be removed. Once saved it can, and what the person typed is kept for a redo.
      if (!force) return undefined;
      await buffers?.save([path]);
      now = await versions.current(path);
    }
    // Not even force may remove what there is no copy of.
    const isInTheWay =
      now.type === "folder"
        ? "hash" in wanted
        : now.type === "absent" && wanted.type !== "absent" && isBeneathFile(path);
    if (now.type === "uncopied" || wanted.type === "uncopied" || isInTheWay || (hasConflict && !force))
      return undefined;
    return {
      ...reversal,
      now: withoutContent(now),
      wanted: sameVersion(now, wanted) ? withoutContent(wanted) : wanted,
    };
  }

  // A path sorts before those beneath it, so a link that goes is known by the time that they are planned.
  for (const reversal of reversals.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const { path } = reversal;
    try {
      const file = await plan(reversal);
      if (file) planned.set(path, file);
      else conflicts.add(path);
    } catch (error) {
      if (codeOf(error) !== "not_found") throw error;
      notCovered.push({ path, why: COPY_GONE });
    }
  }
  const hashOf = (file: PlannedFile): string[] =>
    "hash" in file.wanted && !file.wanted.state && needsWrite(file) ? [file.wanted.hash] : [];
  const gone = await versions.missing([...planned.values()].flatMap(hashOf));
  for (const file of planned.values())
    if (hashOf(file).some((hash) => gone.has(hash))) notCovered.push({ path: file.path, why: COPY_GONE });

  // Undoing half of a move could remove the only copy, so both halves are left. The loop sees what it adds.
  const left = new Set([...conflicts, ...notCovered.map(({ path }) => path)]);
  for (const path of left) {
    planned.delete(path);
    for (const { partner } of byPath.get(path)?.steps ?? []) {
      if (!partner || !planned.has(partner)) continue;
      left.add(partner);
      conflicts.add(partner);
    }
  }
  const files = [...planned.values()].sort((a, b) => rankOf(a) - rankOf(b));
  return { files, conflicts: [...conflicts].sort(), notCovered };
}
