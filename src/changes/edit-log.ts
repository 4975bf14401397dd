import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { attempt } from "../base/errors.ts";
import type { ChangeRecord, EditBegun, EditedFile, Version } from "../journal/change-records.ts";
import type { Recorder } from "../journal/recorder.ts";
import { sameVersion } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { sha256 } from "../os/digest.ts";
import type { EditJournal } from "../tools/edits/commit.ts";
import { draftName, removeEmptyFolders } from "../tools/edits/save.ts";
import { headsAround } from "./checkout.ts";
import { makeRoom } from "./making-room.ts";
import { editMarkerIn, mayHaveInterruptedEdit } from "./marker.ts";
import type { UndoStore } from "./undo-store.ts";
import type { Versions } from "./versions.ts";

/** If the file is ever found like this with nothing unsaved, the person closed it without saving. */
function withDiskHash(version: Version, file: string): Version {
  return version.type === "buffer" ? { ...version, onDisk: attempt(() => sha256(readFileSync(file))) } : version;
}

/**
 * The write-ahead log of edits: each is journalled before it happens, so that one cut short by a crash can be settled.
 */
export class EditLog {
  readonly #recorder: Recorder;
  readonly #ledger: Ledger;
  readonly #versions: Versions;
  readonly #undoStore: UndoStore;
  readonly #catchUp: () => Promise<void>;
  readonly #folder: string;
  #marked = false;

  /** `catchUp` journals what the thread's running commands have changed, which has to come before a later edit. */
  constructor(
    { recorder, contents }: ThreadScope,
    undoStore: UndoStore,
    versions: Versions,
    catchUp: () => Promise<void>,
  ) {
    this.#undoStore = undoStore;
    this.#catchUp = catchUp;
    this.#recorder = recorder;
    this.#ledger = contents.ledger;
    this.#versions = versions;
    this.#folder = recorder.view.folder;
  }

  record(record: ChangeRecord): void {
    this.#recorder.record(record);
    this.#publishSummary();
    if (record.type !== "editsKept" && record.type !== "redoDropped") return;
    // Some copies are no longer needed, and the worker reads the journal to learn which.
    this.#recorder.flush();
    this.#undoStore.call("changesSettled", undefined).catch(() => {});
  }

  /** `folders` are changes to folders that the caller makes itself. */
  journalFor(edit: Omit<EditBegun, "type" | "files" | "heads">, folders: readonly EditedFile[] = []): EditJournal {
    const [recorder, undoStore] = [this.#recorder, this.#undoStore];
    let files: EditedFile[] = [];
    let release: (() => void) | undefined;
    const end = (written: readonly { path: string }[], isWhole: boolean): void => {
      release?.();
      const done = new Set(written.map((write) => write.path));
      const unwritten = isWhole ? [] : files.filter((file) => !done.has(file.path));
      this.#end({ ...edit, files }, unwritten);
    };
    return {
      begin: async (writes) => {
        recorder.save();
        // An undo must not lose the copies that the rest of it is about to read.
        if (!edit.settles) await makeRoom(undoStore, recorder);
        const states = writes.flatMap(({ before, after }) => [before, after]);
        const versions = await this.#versions.keep(edit.settles?.undoId ?? edit.id, states);
        // An undo has claimed the paths of all its batches already.
        if (!edit.settles) release = await undoStore.claim(writes.map((write) => write.path));
        await this.#catchUp();
        files = writes.map(({ path: file, folders: made, removed, partner, lines }, at) => {
          const [before, after] = versions.slice(2 * at, 2 * at + 2) as [Version, Version];
          return { path: file, before, after: withDiskHash(after, file), folders: made, removed, partner, lines };
        });
        files.push(...folders);
        const heads = headsAround(
          files.map((file) => file.path),
          undoStore.workspace.folder,
        );
        this.record({ type: "editBegun", ...edit, heads, files });
        try {
          if (files.length > 1) this.#mark();
          recorder.save();
        } catch (error) {
          end([], false);
          throw error;
        }
        return { name: draftName(edit.id), folder: this.#folder };
      },
      end: (written) => end(written, written.length + folders.length === files.length),
    };
  }

  /** Runs `job`, which changes these paths, so that no command that runs meanwhile is taken for the author. */
  async whileClaimed(paths: readonly string[], job: () => Promise<void>): Promise<void> {
    const release = await this.#undoStore.claim(paths);
    await job().finally(release);
  }

  /** Ends the edits that a crash left open, judging by the disk how far each one got. */
  async recover(): Promise<void> {
    const [versions, folder] = [this.#versions, this.#folder];
    this.#marked = mayHaveInterruptedEdit(folder);
    for (const edit of this.#ledger.open.values()) {
      const { id, files } = edit;
      for (const place of new Set([folder, ...files.map((file) => path.dirname(file.path))])) {
        if (existsSync(path.join(place, draftName(id)))) rmSync(path.join(place, draftName(id)));
      }
      const isWritten = await Promise.all(
        files.map(async (file) => sameVersion(file.after, await versions.current(file.path))),
      );
      // Files are written in order, so one that differs before the last written one was changed again since.
      const unwritten = files.slice(isWritten.lastIndexOf(true) + 1);
      removeEmptyFolders(unwritten.flatMap(({ folders }) => folders));
      this.#end(edit, unwritten);
    }
    this.#publishSummary();
    this.clearMarker();
  }

  /** Removes the marker file once no edit is open, or cut short and still to be kept or undone. */
  clearMarker(): void {
    const ledger = this.#ledger;
    if (!this.#marked || ledger.open.size > 0 || ledger.state.interrupted.length > 0) return;
    this.#recorder.flush();
    rmSync(editMarkerIn(this.#folder), { force: true });
    this.#marked = false;
  }

  /** Journals what the ledger adds up to, so that a thread can be shown without loading its ledger. */
  #publishSummary(): void {
    const changes = this.#ledger.state;
    if (changes.revision !== this.#recorder.state.changes.revision)
      this.#recorder.emit({ method: "changes/updated", params: { changes } });
  }

  #mark(): void {
    if (!this.#marked) writeFileSync(editMarkerIn(this.#folder), "", { mode: 0o600 });
    this.#marked = true;
  }

  #end({ id, turnId, files, settles }: Omit<EditBegun, "type">, unwritten: readonly EditedFile[]): void {
    const recorder = this.#recorder;
    const total = files.length;
    this.record({ type: "editEnded", id, unwritten: unwritten.map((file) => file.path) });
    // An undo that was cut short needs no notice: the files that it did not reach stay in the review.
    if (!settles && unwritten.length > 0 && unwritten.length < total) {
      const text = `An edit was cut short after ${total - unwritten.length} of its ${total} files.`;
      recorder.notice("warning", `${text} You can undo the part that was written.`, turnId, {
        remedy: "undoEdit",
        itemId: id,
      });
      recorder.note(`${text} The first that was not written is ${unwritten[0]?.path}.`);
    }
    this.clearMarker();
  }
}
