import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { openDatabase } from "../../journal/sqlite.ts";

/** Another process holds the write lock for one batch of files at a time, which takes far less. */
const BUSY_TIMEOUT_MS = 30_000;

/** Opens the database in a workspace's folder in `CODE_MODE_HOME`. Each process that works there has it open. */
export function openWorkspaceDatabase(folder: string): DatabaseSync {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const database = openDatabase(join(folder, "files.db"));
  try {
    database.exec(`
      PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS};
      PRAGMA auto_vacuum = INCREMENTAL;
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL;
      PRAGMA journal_size_limit = 1048576;`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Does all of `write`, or none of it. */
export function transact<Result>(database: DatabaseSync, write: () => Result): Result {
  database.exec("BEGIN IMMEDIATE");
  try {
    const result = write();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    // On a full disk SQLite may have rolled back already.
    if (database.isTransaction) database.exec("ROLLBACK");
    throw error;
  }
}
