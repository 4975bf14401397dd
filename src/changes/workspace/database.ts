import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { openDatabase, SQLITE, sqliteCodeOf } from "../../journal/sqlite.ts";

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

/** Shrinks the files by what has been deleted. */
export function giveBackSpace(database: DatabaseSync): void {
  database.exec("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
}

export function isDamage(error: unknown): boolean {
  return sqliteCodeOf(error) === SQLITE.corrupt || sqliteCodeOf(error) === SQLITE.notADatabase;
}

/** Reads the whole database. */
export function isIntact(folder: string): boolean {
  try {
    using database = openWorkspaceDatabase(folder);
    return database.prepare("PRAGMA integrity_check(1)").get()?.integrity_check === "ok";
  } catch (error) {
    if (isDamage(error)) return false;
    throw error;
  }
}
