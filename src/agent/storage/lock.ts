import path from "node:path";
import { openDatabase, SQLITE, sqliteCodeOf } from "./sqlite.ts";

/**
 * Takes the one right to write a thread, if it is free, and returns the function that gives it up. SQLite is here for
 * its file lock alone: the system frees that when a process dies, so a crash never leaves a thread locked.
 */
export function tryLock(folder: string): (() => void) | undefined {
  const database = openDatabase(path.join(folder, "lock"));
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => {
      if (database.isOpen) database.close();
    };
  } catch (error) {
    database.close();
    if (sqliteCodeOf(error) === SQLITE.busy) return undefined;
    throw error;
  }
}
