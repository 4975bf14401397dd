import { existsSync, writeFileSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";

export const SQLITE = { error: 1, busy: 5, corrupt: 11, notADatabase: 26 };

/** A new file can be read only by the user. */
export function openDatabase(file: string): DatabaseSync {
  // Closing any descriptor of a file drops this process's locks on it, so one that exists is left to SQLite.
  if (file !== ":memory:" && !existsSync(file)) writeFileSync(file, "", { mode: 0o600, flag: "a" });
  return new (process.getBuiltinModule("node:sqlite").DatabaseSync)(file);
}

export function sqliteCodeOf(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}
