import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { getOrInsert } from "../../base/maps.ts";
import type { CommandStep, EditedFile, Version } from "../../journal/change-records.ts";
import { entryAt } from "../../os/files.ts";
import { ancestry, contains } from "../../os/paths.ts";
import type { ItemId, ThreadId } from "../../protocol/ids.ts";
import { diffTexts } from "../../tools/edits/diff.ts";
import type { Attribution, Author } from "./attribution.ts";
import { transact } from "./database.ts";
import type { Entry } from "./file-index.ts";
import { GAPS } from "./gaps.ts";
import { BATCH, type ScanParts } from "./parts.ts";
import { oidOf } from "./reading.ts";

/** A command waits for its lines to be counted, so a scan counts them only for this much text. */
const COUNTED_BYTES = 4 * 1024 * 1024;
/** The least that a file counts for. */
const COUNTED_PER_FILE = 4096;

/** One path at which the disk differs from the index. */
export interface Difference extends Partial<Pick<EditedFile, "folders" | "removed">> {
  path: string;
  before: Entry | undefined;
  after: Entry | undefined;
  /** The content of `after`, if it was read. */
  bytes?: Buffer | undefined;
  /** It goes into the index, and into no step. */
  isSilent: boolean;
}

function versionOf(entry: Entry | undefined): Version {
  if (!entry) return { type: "absent" };
  const { kind, hash, mode, gap } = entry;
  if (kind === "folder" && !gap) return { type: "folder", mode };
  if (hash === null) return { type: "uncopied" };
  return kind === "file" ? { type: "file", hash, mode } : { type: "link", hash };
}

/** A removal shows only in the time of the folder that is left. */
function changedAtMs(path: string): number {
  return ancestry(path).values().map(entryAt).find(Boolean)?.ctimeMs ?? Infinity;
}

/** A file may have been checked out under settings for line ends that no longer say so. Its size tells. */
function asOnDisk(object: Buffer | undefined, size: number): Buffer | undefined {
  if (!object || object.length === size) return object;
  const converted = Buffer.from(object.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
  return converted.length === size ? converted : undefined;
}

const textOf = (bytes: Buffer | undefined = Buffer.alloc(0)): string | undefined =>
  isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;

/** Saves what one scan finds, a batch at a time. The index and the steps change in one transaction. */
export class Batches {
  readonly #parts: ScanParts;
  readonly #attribution: Attribution;
  /** One step for each author and repository in the whole scan, however many batches it takes. */
  readonly #stepIds = new Map<string, ItemId>();
  #differences: (Difference & { authors: Author[] })[] = [];
  #bytes = 0;
  #counted = 0;

  constructor(parts: ScanParts, attribution: Attribution) {
    this.#parts = parts;
    this.#attribution = attribution;
  }

  add(difference: Difference): Promise<void> | undefined {
    const { path, before, bytes, isSilent } = difference;
    const authors = isSilent ? [] : this.#attribution.authorsOf(path, () => changedAtMs(path));
    this.#bytes += (bytes?.length ?? 0) + (authors.length > 0 && before?.oid ? before.size : 0);
    const isFull =
      this.#differences.push({ ...difference, authors }) >= BATCH.differences || this.#bytes >= BATCH.bytes;
    return isFull ? this.save() : undefined;
  }

  async save(): Promise<void> {
    const { database, index, findings } = this.#parts;
    const differences = this.#differences;
    [this.#differences, this.#bytes] = [[], 0];
    if (differences.length === 0) return;
    const borrowed = await this.#takeFromGit(differences.filter(({ authors }) => authors.length > 0));
    transact(database, () => {
      const steps = new Map<ItemId, { threadId: ThreadId; step: CommandStep }>();
      for (const { authors, ...difference } of differences) {
        const { path } = difference;
        const after = this.#copy(difference);
        if (after) index.set(path, after);
        else index.delete(path);
        if (authors.length === 0 || (after?.oid && after.mode === difference.before?.mode)) continue;
        const before = this.#ownCopy(difference.before, after?.oid ? difference.bytes : undefined, borrowed);
        for (const { threadId, ...author } of authors) {
          const id = this.#stepIdOf(threadId, author);
          const step = steps.get(id)?.step ?? { type: "commandStep", id, ...author, files: [], notCovered: [] };
          this.#addTo(step, threadId, { ...difference, before, after: this.#ownCopy(after, difference.bytes) });
          steps.set(id, { threadId, step });
        }
      }
      for (const { threadId, step } of steps.values())
        if (step.files.length + step.notCovered.length > 0) findings.add(threadId, step);
    });
  }

  /** The earlier content of the files that only git held, by oid. */
  async #takeFromGit(differences: readonly Difference[]): Promise<Map<string, Buffer>> {
    const contents = new Map<string, Buffer>();
    for (const repository of this.#parts.repositories) {
      const oids = differences.flatMap(({ path, before, bytes }) =>
        before?.oid && contains(repository.root, path) && !(bytes && oidOf(bytes) === before.oid) ? before.oid : [],
      );
      if (oids.length > 0) for (const [oid, bytes] of await repository.contents(oids)) contents.set(oid, bytes);
    }
    return contents;
  }

  /** The new entry, with its content stored. A file that was only touched is still git's to hold. */
  #copy({ before, after, bytes }: Difference): Entry | undefined {
    const { copies } = this.#parts;
    if (!after || !bytes) return after;
    if (before?.oid && after.kind === "file" && oidOf(bytes) === before.oid) return { ...after, oid: before.oid };
    const hash = copies.putIfRoom(bytes);
    return hash ? { ...after, hash } : { ...after, gap: "noRoom" };
  }

  /** A step cannot count on git, so it gets a copy of our own, whatever the quota. */
  #ownCopy(entry: Entry | undefined, known: Buffer | undefined, borrowed?: Map<string, Buffer>): Entry | undefined {
    if (!entry?.oid) return entry;
    const bytes = known ?? asOnDisk(borrowed?.get(entry.oid), entry.size);
    return bytes ? { ...entry, hash: this.#parts.copies.content.put(bytes) } : { ...entry, gap: "lost" };
  }

  #addTo(step: CommandStep, threadId: ThreadId, difference: Difference): void {
    const { path, folders = [], removed } = difference;
    const [before, after] = [versionOf(difference.before), versionOf(difference.after)];
    const gap = difference.before?.gap ?? difference.after?.gap;
    // A file that had a copy stays in the review even if its new content has none, so that the old one can be had.
    if (before.type === "uncopied" || (after.type === "uncopied" && !("hash" in before))) {
      step.notCovered.push({ path, why: GAPS[gap ?? "unreadable"] });
      return;
    }
    if (JSON.stringify(before) === JSON.stringify(after)) return;
    for (const version of [before, after])
      if ("hash" in version) this.#parts.copies.hold({ threadId, stepId: step.id }, version.hash);
    const lines = this.#countLines(difference);
    step.files.push({ path, before, after, folders, ...(removed?.length && { removed }), lines });
  }

  #countLines({ before, after, bytes }: Difference): EditedFile["lines"] {
    const size = Math.max(COUNTED_PER_FILE, (before?.size ?? 0) + (after?.size ?? 0));
    if (this.#counted + size > COUNTED_BYTES) return undefined;
    this.#counted += size;
    const old = before?.hash ? this.#parts.copies.content.get(before.hash) : undefined;
    const { added, removed } = diffTexts(textOf(old), textOf(bytes), 0);
    return { added, removed };
  }

  #stepIdOf(threadId: ThreadId, { unattributed, origins, heads }: Omit<Author, "threadId">): ItemId {
    const key = JSON.stringify([threadId, unattributed, origins, heads]);
    return getOrInsert(this.#stepIds, key, () => randomUUID() as ItemId);
  }
}
