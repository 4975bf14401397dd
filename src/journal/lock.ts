import { truncateSync } from "node:fs";
import path from "node:path";
import { openDatabase, SQLITE, sqliteCodeOf } from "./sqlite.ts";

/**
 * Takes the one right to write a thread, if it is free, and returns the function that gives it up. SQLite is here for
 * its file lock alone: the system frees that when a process dies, so a crash never leaves a thread locked.
 */
export function tryLock(folder: string): (() => void) | undefined {
  const file = path.join(folder, "lock");
  const database = openDatabase(file);
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => {
      if (database.isOpen) database.close();
    };
  } catch (error) {
    database.close();
    if (sqliteCodeOf(error) === SQLITE.busy) return undefined;
    if (sqliteCodeOf(error) !== SQLITE.notADatabase) throw error;
    // The lock's file is always empty, unless another program has written in it.
    truncateSync(file);
    return tryLock(folder);
  }
}
