import { CodeModeError } from "../protocol/errors.ts";

const SQLITE_BUSY = 5;

/**
 * Takes the one right to write a thread, and returns the function that gives it up. SQLite is here for its
 * file lock alone: the system frees that when a process dies, so a crash never leaves a thread locked.
 */
export function lockThread(file: string): () => void {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  const database = new DatabaseSync(file);
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    database.close();
    if (!(error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY)) throw error;
    throw new CodeModeError(
      "thread_locked",
      "Another window or terminal is using this thread. Close it there, then try again, or start a new thread.",
    );
  }
  return () => database.close();
}
