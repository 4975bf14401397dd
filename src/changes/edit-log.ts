import { existsSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { ChangeRecord, EditBegun, EditedFile } from "../journal/change-records.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { EditJournal } from "../tools/edits/commit.ts";
import { removeEmptyFolders } from "../tools/edits/save.ts";
import { markerIn, mayHaveInterruptedEdit } from "./marker.ts";
import type { Versions } from "./versions.ts";

const draftName = (id: ItemId): string => `.code-mode-${id}.tmp`;

/**
 * The write-ahead log of edits: each is journalled before it happens, so that one cut short by a crash can be settled.
 */
export class EditLog {
  readonly #recorder: Recorder;
  readonly #ledger: Ledger;
  readonly #versions: Versions;
  readonly #folder: string;
  #marked = false;

  constructor({ recorder, contents }: ThreadScope, versions: Versions) {
    this.#recorder = recorder;
    this.#ledger = contents.ledger;
    this.#versions = versions;
    this.#folder = recorder.view.folder;
  }

  record(record: ChangeRecord): void {
    this.#recorder.record(record);
    this.#publishSummary();
  }

  journalFor(edit: Omit<EditBegun, "type" | "files">): EditJournal {
    const [recorder, versions, folder] = [this.#recorder, this.#versions, this.#folder];
    const files: EditedFile[] = [];
    const end = (written: readonly { path: string }[]): void => {
      const done = new Set(written.map((write) => write.path));
      this.#end(
        { ...edit, files },
        files.filter((file) => !done.has(file.path)),
      );
    };
    return {
      begin: async (writes) => {
        recorder.save();
        for (const { path: file, before, after, folders, partner, lines } of writes) {
          const kept = { before: await versions.keep(before), after: await versions.keep(after) };
          files.push({ path: file, ...kept, folders, partner, lines });
        }
        this.record({ type: "editBegun", ...edit, files });
        try {
          if (files.length > 1) this.#mark();
          recorder.save();
        } catch (error) {
          end([]);
          throw error;
        }
        return { name: draftName(edit.id), folder };
      },
      end,
    };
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
        files.map(async (file) => versions.accountFor([file], await versions.current(file.path))),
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
    rmSync(markerIn(this.#folder), { force: true });
    this.#marked = false;
  }

  /** Journals what the ledger adds up to, so that a thread can be shown without loading its ledger. */
  #publishSummary(): void {
    const changes = this.#ledger.state;
    if (changes.revision !== this.#recorder.state.changes.revision)
      this.#recorder.emit({ method: "changes/updated", params: { changes } });
  }

  #mark(): void {
    if (!this.#marked) writeFileSync(markerIn(this.#folder), "", { mode: 0o600 });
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
