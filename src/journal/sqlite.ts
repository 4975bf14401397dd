import { existsSync, writeFileSync } from "node:fs";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { getOrInsert } from "../base/maps.ts";

export const SQLITE = { error: 1, busy: 5, corrupt: 11, notADatabase: 26 };

/** A new file can be read only by the user. */
export function openDatabase(file: string): DatabaseSync {
  // Closing any descriptor of a file drops this process's locks on it, so one that exists is left to SQLite.
  if (file !== ":memory:" && !existsSync(file)) writeFileSync(file, "", { mode: 0o600, flag: "a" });
  return new (process.getBuiltinModule("node:sqlite").DatabaseSync)(file);
}

/** As `database.prepare`, but each statement is prepared only once. */
export function cachedStatements(database: DatabaseSync): (sql: string) => StatementSync {
  const statements = new Map<string, StatementSync>();
  return (sql) => getOrInsert(statements, sql, () => database.prepare(sql));
}

export function sqliteCodeOf(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}
