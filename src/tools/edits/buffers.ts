/** The editor's unsaved files and its encodings. Paths are absolute, with links resolved, and no text has a BOM. */
export interface Buffers {
  /** Undefined unless the file has unsaved changes. It is asked for every read, so it has to be quick. */
  unsavedText(path: string): string | undefined;
  unsavedPaths(): string[];
  /**
   * The text of a file that is saved, but that the person was typing in a moment ago. `edit` changes and saves it. A
   * write on disk would race their next keystroke, and the editor would then refuse to save the file.
   */
  textBeingTyped(path: string): string | undefined;
  /**
   * Changes an unsaved file's text without saving it. What was typed elsewhere in the file since `before` stays. Gives
   * false, having done nothing, if the change cannot be told apart from that typing.
   */
  edit(path: string, before: string, after: string): Promise<boolean>;
  /** Rejects if a file could not be saved. */
  save(paths: readonly string[]): Promise<void>;
  /**
   * Awaits `claim` before the person saves, creates, renames or deletes these paths in the editor, and calls what it
   * gives once that is done. So their work is not taken for that of a command that runs meanwhile.
   */
  watchSaves(claim: (paths: readonly string[], isLate?: boolean) => Promise<() => void>): { dispose(): void };
  /** Tells the editor that these were just written, created or removed, on disk or in a buffer. */
  written(paths: readonly string[]): void;
  /** For a file that is not UTF-8, by the person's settings. Rejects for a binary file. */
  decode(path: string, bytes: Uint8Array): Promise<string>;
  /** In the encoding that `decode` finds for `like`, the file's present bytes. */
  encode(path: string, text: string, like: Uint8Array): Promise<Uint8Array>;
}
