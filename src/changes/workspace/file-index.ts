import { basename, dirname, join, sep } from "node:path";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { cachedStatements } from "../../journal/sqlite.ts";
import { contains } from "../../os/paths.ts";
import type { Gap } from "./gaps.ts";

/** A file, link or folder as the last scan saw it. A file with no `hash`, `oid` or `gap` is still to be copied. */
export interface Entry {
  kind: "file" | "link" | "folder";
  mode: number;
  size: number;
  /** Changes whenever the file does. It is empty if the file's times were too recent to rely on. */
  stamp: string;
  /** Its content in our own store. */
  hash: string | null;
  /** Its content in the workspace's git repository. */
  oid: string | null;
  gap: Gap | null;
}

export type PathEntry = Entry & { path: string };
type Row = Entry & { folder: string; name: string };

const UNCOPIED = "kind != 'folder' AND hash IS NULL AND oid IS NULL AND gap IS NULL";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS entries (
    folder TEXT, name TEXT, kind TEXT NOT NULL, mode INTEGER NOT NULL, size INTEGER NOT NULL, stamp TEXT NOT NULL,
    hash TEXT, oid TEXT, gap TEXT, PRIMARY KEY (folder, name)) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS gaps ON entries (gap) WHERE gap IS NOT NULL;
  CREATE INDEX IF NOT EXISTS uncopied ON entries (kind) WHERE ${UNCOPIED};
  CREATE TABLE IF NOT EXISTS lenders (root TEXT PRIMARY KEY, stamp TEXT NOT NULL)`;

/** Every path beneath ?1 sorts between it with a separator, ?2, and it with the character after that, ?3. */
const BENEATH = "(folder = ?1 OR folder >= ?2 AND folder < ?3)";
function rangeOf(folder: string): [string, string, string] {
  return [folder, folder + sep, folder + String.fromCharCode(sep.charCodeAt(0) + 1)];
}

const withPath = ({ folder, name, ...entry }: Row): PathEntry => ({ ...entry, path: join(folder, name) });

/** What a workspace held at its last scan, by any process. */
export class FileIndex {
  readonly #prepare: (sql: string) => StatementSync;
  #search: { key: string; matches(path: string): boolean; paths: Set<string> } | undefined;

  constructor(database: DatabaseSync) {
    this.#prepare = cachedStatements(database);
    database.exec(SCHEMA);
  }

  get(path: string): Entry | undefined {
    const statement = this.#prepare("SELECT * FROM entries WHERE folder = ? AND name = ?");
    return statement.get(dirname(path), basename(path)) as Entry | undefined;
  }

  /** By name. */
  childrenOf(folder: string): Map<string, Entry> {
    return new Map(this.#select("folder = ?", folder).map((row) => [row.name, row]));
  }

  /** What is still to be copied, in the order of the table, which is the quickest to update. */
  uncopied(): PathEntry[] {
    return this.#select(`${UNCOPIED} ORDER BY kind`).map(withPath);
  }

  /** The content in our own store that the index names. */
  hashes(): string[] {
    const rows = this.#prepare("SELECT hash FROM entries WHERE hash IS NOT NULL").all();
    return rows.map(({ hash }) => hash as string);
  }

  withGaps(): PathEntry[] {
    return this.#select("gap IS NOT NULL").map(withPath);
  }

  /** The files whose content only git holds. */
  borrowed(root: string): PathEntry[] {
    return this.#select(`${BENEATH} AND oid IS NOT NULL`, ...rangeOf(root)).map(withPath);
  }

  /** The stamp of git's index when it last named all that is `borrowed`. Undefined if nothing is. */
  lenderStamp(root: string): string | undefined {
    return this.#prepare("SELECT stamp FROM lenders WHERE root = ?").get(root)?.stamp as string | undefined;
  }

  setLenderStamp(root: string, stamp: string | undefined): void {
    if (stamp === undefined) this.#prepare("DELETE FROM lenders WHERE root = ?").run(root);
    else this.#prepare("INSERT OR REPLACE INTO lenders VALUES (?, ?)").run(root, stamp);
  }

  /** The files and links whose path from their root matches. Asking again costs nothing like reading the index. */
  filesMatching(pattern: RegExp, roots: readonly string[]): string[] {
    const matches = (path: string): boolean =>
      roots.some((root) => contains(root, path) && pattern.test(path.slice(root.length + 1).replaceAll(sep, "/")));
    // The version changes only when another process writes. Our own writes go through `set`.
    const key = JSON.stringify([String(pattern), roots, this.#prepare("PRAGMA data_version").get()]);
    if (this.#search?.key !== key) {
      const rows = this.#prepare("SELECT folder, name FROM entries").all() as unknown as Row[];
      this.#search = { key, matches, paths: new Set(rows.map((row) => row.folder + sep + row.name).filter(matches)) };
    }
    return [...this.#search.paths].filter((path) => (this.get(path)?.kind ?? "folder") !== "folder");
  }

  set(path: string, { kind, mode, size, stamp, hash, oid, gap }: Entry): void {
    const statement = this.#prepare("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    statement.run(dirname(path), basename(path), kind, mode, size, stamp, hash, oid, gap);
    if (this.#search?.matches(path)) this.#search.paths.add(path);
  }

  delete(path: string): void {
    this.#prepare("DELETE FROM entries WHERE folder = ? AND name = ?").run(dirname(path), basename(path));
  }

  /** Marks the files that did not fit in the quota as still to be copied, if they would fit in `room`. */
  retryNoRoom(room: number): void {
    this.#prepare("UPDATE entries SET gap = NULL WHERE gap = 'noRoom' AND size <= ?").run(room);
  }

  #select(where: string, ...values: string[]): Row[] {
    return this.#prepare(`SELECT * FROM entries WHERE ${where}`).all(...values) as unknown as Row[];
  }
}
