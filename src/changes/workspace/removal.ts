// Removing a workspace's folder in `CODE_MODE_HOME`. A process that has it open notices, and starts a new one.
import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { attempt } from "../../base/errors.ts";
import { namesIn } from "../../journal/directory.ts";
import { tryLock } from "../../journal/lock.ts";
import { journalIn, readHeader } from "../../journal/reading.ts";
import { retryWhileHeldSync } from "../../os/held-files.ts";
import { threadsIn, workspaceFolderIn, workspacesIn } from "../../os/home.ts";
import { Copies } from "./copies.ts";
import { isIntact, openWorkspaceDatabase, transact } from "./database.ts";

const LOCK_RETRY_MS = 20;
const HEADERS_PER_TASK = 200;

/** A workspace's folder, or what a crash left of one that was being removed. */
const FOLDER_NAME = /^[\da-f]{32}(?:\.|$)/;

/** A new name takes effect at once, so no process opens a folder that is half gone. */
function setAside(folder: string): string {
  const aside = `${folder}.${randomUUID()}`;
  retryWhileHeldSync(() => renameSync(folder, aside));
  return aside;
}

async function exclusively<Result>(home: string, job: () => Promise<Result>): Promise<Result> {
  let unlock: (() => void) | undefined;
  while (!(unlock = tryLock(workspacesIn(home)))) await setTimeout(LOCK_RETRY_MS);
  return job().finally(unlock);
}

/** Those of `folders` that no thread works in. None, if a thread that cannot be read might. */
async function unusedOf(home: string, folders: readonly string[], own: string): Promise<string[]> {
  const unused = new Set(folders);
  for (const [at, id] of namesIn(threadsIn(home)).entries()) {
    if (unused.size === 0) break;
    if (at % HEADERS_PER_TASK === 0) await setImmediate();
    const thread = join(threadsIn(home), id);
    const cwd = attempt(() => readHeader(thread).header.cwd);
    if (cwd !== undefined) unused.delete(workspaceFolderIn(home, cwd));
    else if (existsSync(journalIn(thread))) for (const folder of unused) if (folder !== own) unused.delete(folder);
  }
  return [...unused];
}

/** Removes the copies of each workspace that has no thread left. `own` is the one that has just lost a thread. */
export function removeUnused(home: string, own: string, close: (folder: string) => Promise<void>): Promise<void> {
  return exclusively(home, async () => {
    const names = namesIn(workspacesIn(home)).filter((name) => FOLDER_NAME.test(name));
    const unused = await unusedOf(
      home,
      names.map((name) => join(workspacesIn(home), name)),
      own,
    );
    for (const folder of unused) await close(folder);
    // A thread may have begun while those were closed.
    const aside = (await unusedOf(home, unused, own)).map(setAside);
    for (const folder of aside) await rm(folder, { recursive: true, force: true });
  });
}

/** Starts a damaged database anew, with those of the threads' copies that can still be read. A scan does the rest. */
export function replaceDamaged(home: string, folder: string): Promise<void> {
  return exclusively(home, async () => {
    // Another process may have replaced it already.
    if (isIntact(folder)) return;
    const aside = setAside(folder);
    attempt(() => salvage(aside, folder));
    await rm(aside, { recursive: true, force: true });
  });
}

function salvage(from: string, into: string): void {
  using damaged = openWorkspaceDatabase(from);
  using fresh = openWorkspaceDatabase(into);
  const [old, copies] = [new Copies(damaged), new Copies(fresh)];
  transact(fresh, () => {
    for (const hold of old.holds()) {
      const bytes = attempt(() => old.content.get(hold.hash));
      if (bytes) copies.hold(hold, copies.content.put(bytes, hold.hash));
    }
  });
}
