// A lease is a file that lists the names which a running command could create. One that outlives its process tells the
// next process in that workspace where to look. It is not in the thread's journal, since that may never be opened again.
import { randomUUID } from "node:crypto";
import { mkdirSync, statSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { attempt, parseJson } from "../../base/errors.ts";
import { writeAtomicallySync } from "../../os/atomic-file.ts";
import { entriesOf, entryAt, readSmallFile } from "../../os/files.ts";
import { contains } from "../../os/paths.ts";
import { workspaceFilesIn } from "../guards.ts";

export const RENEW_MS = 2000;
/** A lease that has not been renewed for this long has no command any more. */
const LAPSE_MS = 30_000;

const Terms = z.object({
  pid: z.int(),
  workspace: z.string(),
  names: z.array(z.string()),
  confirmed: z.array(z.string()),
  /** Any workspace file in one of `roots` counts too, unless it was `present`. */
  roots: z.array(z.string()),
  present: z.array(z.string()),
});
type Terms = z.infer<typeof Terms>;

export interface AbandonedLease extends Pick<Terms, "names" | "confirmed"> {
  remove(): void;
}

const leasesIn = (home: string): string => join(home, "set-aside", "leases");

export class Lease {
  readonly #file: string;
  #isWritten = false;

  constructor(home: string) {
    this.#file = join(leasesIn(home), `${randomUUID()}.json`);
  }

  write(terms: Omit<Terms, "pid">): void {
    const text = JSON.stringify({ ...terms, pid: process.pid });
    if (this.#isWritten) return writeAtomicallySync(this.#file, text);
    // Every command pays for this one, and has not started if it is cut short.
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file, text, { mode: 0o600 });
    this.#isWritten = true;
  }

  remove(): void {
    attempt(() => unlinkSync(this.#file));
  }
}

const isAlive = (pid: number): boolean => attempt(() => process.kill(pid, 0)) ?? false;

/** The leases of killed processes that bear on this workspace. What was made after one lapsed is the person's own. */
export function abandonedLeases(home: string, workspace: string): AbandonedLease[] {
  const files = entriesOf(leasesIn(home)).filter((name) => name.endsWith(".json"));
  return files.flatMap((name) => {
    const file = join(leasesIn(home), name);
    const terms = parseJson(Terms, readSmallFile(file));
    const lapsedAt = (attempt(() => statSync(file).mtimeMs) ?? 0) + LAPSE_MS;
    if (!terms || (isAlive(terms.pid) && Date.now() < lapsedAt)) return [];
    if (terms.workspace !== workspace && !terms.names.some((path) => contains(workspace, path))) return [];
    const made = terms.roots.flatMap(workspaceFilesIn).filter((path) => !terms.present.includes(path));
    const names = [...new Set([...terms.names, ...made])];
    const later = names
      .flatMap((path) => [path, ...entriesOf(path).map((entry) => join(path, entry))])
      .filter((path) => (entryAt(path)?.birthtimeMs ?? 0) > lapsedAt);
    const remove = (): void => attempt(() => unlinkSync(file));
    return [{ names, confirmed: [...terms.confirmed, ...later], remove }];
  });
}
