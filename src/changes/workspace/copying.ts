// Gives every file in the index its content, before a command can change it.
import { contains } from "../../os/paths.ts";
import { transact } from "./database.ts";
import type { Entry, PathEntry } from "./file-index.ts";
import { BATCH, type ScanParts } from "./parts.ts";
import { oidOf, read, type Reading } from "./reading.ts";
import type { Repository, Tracked } from "./repository.ts";

/** Copying less than this is quicker than asking git what it holds. */
const WORTH_BORROWING = { files: 200, bytes: 4 * 1024 * 1024 };

/** If not all fit in the quota, it is files over this size that go without. */
const LARGE_BYTES = 256 * 1024;

export interface Progress {
  done: number;
  total: number;
}

const totalSize = (entries: readonly Entry[]): number => entries.reduce((all, { size }) => all + size, 0);

function* batchesOf(entries: readonly PathEntry[]): Generator<PathEntry[]> {
  let [from, bytes] = [0, 0];
  for (const [at, entry] of entries.entries()) {
    bytes += entry.size;
    if (at + 1 - from < BATCH.copies && bytes < BATCH.bytes && at + 1 < entries.length) continue;
    yield entries.slice(from, at + 1);
    [from, bytes] = [at + 1, 0];
  }
}

function smallFirst(entries: readonly PathEntry[]): PathEntry[] {
  const { small = [], large = [] } = Object.groupBy(entries, ({ size }) => (size > LARGE_BYTES ? "large" : "small"));
  return small.concat(large.sort((a, b) => a.size - b.size));
}

/** Puts in the index what `contentFor` gives for each entry, with a copy of the bytes if it gives any. */
async function store(
  parts: ScanParts,
  entries: readonly PathEntry[],
  contentFor: (entry: PathEntry) => Reading,
  showProgress: (progress: Progress) => void,
): Promise<void> {
  const { database, index, copies } = parts;
  let done = 0;
  for (const batch of batchesOf(entries)) {
    const contents = batch.map((each) => ({ path: each.path, ...contentFor(each) }));
    transact(database, () => {
      for (const { path, entry, bytes } of contents) {
        const hash = bytes && copies.putIfRoom(bytes);
        index.set(path, bytes ? { ...entry, hash: hash ?? null, gap: hash ? null : "noRoom" } : entry);
      }
    });
    done += batch.length;
    if (done < entries.length) showProgress({ done, total: entries.length });
    await parts.pause();
  }
}

/** Copies the files that only git holds, apart from those whose objects are in `kept`. */
export function stopBorrowing(
  parts: ScanParts,
  { root }: Repository,
  kept: Set<string>,
  showProgress: (progress: Progress) => void,
): Promise<void> {
  function contentFor(entry: PathEntry): Reading {
    const now = read(entry.path, entry);
    const isSame =
      (entry.stamp !== "" && now.entry.stamp === entry.stamp) || (now.bytes && oidOf(now.bytes) === entry.oid);
    // A running command may have changed it since the scan. The next scan has to see that, and asks git what it was.
    return isSame && now.bytes ? now : { entry };
  }
  const entries = parts.index.borrowed(root).filter(({ oid }) => !kept.has(oid ?? ""));
  return store(parts, smallFirst(entries), contentFor, showProgress);
}

/**
 * Copies what is still to be copied. A file that one of the `lenders` holds needs no copy: either git's index vouches
 * for it, or its content has the same object id.
 */
export async function copyFiles(
  parts: ScanParts,
  lenders: readonly Repository[],
  showProgress: (progress: Progress) => void,
): Promise<void> {
  const { index } = parts;
  const entries = smallFirst(index.uncopied());
  const tracked: Map<string, Tracked>[] = [];
  for (const lender of lenders) {
    const own = entries.filter(({ path }) => contains(lender.root, path));
    if (own.length >= WORTH_BORROWING.files || totalSize(own) >= WORTH_BORROWING.bytes) {
      showProgress({ done: 0, total: entries.length });
      index.setLenderStamp(lender.root, index.lenderStamp(lender.root) ?? lender.indexStamp);
      tracked.push(await lender.tracked());
    }
  }

  function contentFor(entry: PathEntry): Reading {
    const { path } = entry;
    const held = entry.kind === "file" ? tracked.find((each) => each.has(path))?.get(path) : undefined;
    if (held?.stamp && held.stamp === entry.stamp) return { entry: { ...entry, oid: held.oid } };
    const { entry: now, bytes } = read(path, entry);
    if (held && bytes && oidOf(bytes) === held.oid) return { entry: { ...now, oid: held.oid } };
    return { entry: now, bytes };
  }

  await store(parts, entries, contentFor, showProgress);
}
