import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../base/errors.ts";
import { threadsIn } from "../os/home.ts";
import { ThreadId } from "../protocol/ids.ts";
import { journalIn } from "./reading.ts";

/**
 * What one process tells the others about a thread, as an empty file.
 * - `behind`: the index may lack the thread's latest records.
 * - `ask`: hand the thread over if it is idle. `take`: hand it over whatever runs.
 * - `delete`: the thread is in no list, and is deleted as soon as no process has it locked.
 */
export type Signal = "behind" | "ask" | "take" | "delete";

/** Where threads are in `CODE_MODE_HOME`, and the signals between the processes that share them. */
export class ThreadDirectory {
  readonly home: string;
  readonly threads: string;
  readonly #signals: string;

  constructor(home: string) {
    this.home = home;
    this.threads = threadsIn(home);
    this.#signals = path.join(home, "signals");
  }

  folderOf(id: ThreadId): string {
    return path.join(this.threads, id);
  }

  has(id: ThreadId): boolean {
    return existsSync(journalIn(this.folderOf(id)));
  }

  ids(): ThreadId[] {
    return namesIn(this.threads).filter(isThreadId);
  }

  /**
   * The thread is gone once its journal is, so that goes first. Windows cannot delete the lock's file before `unlock`.
   */
  async remove(id: ThreadId, unlock?: () => void): Promise<void> {
    rmSync(journalIn(this.folderOf(id)), { force: true });
    unlock?.();
    await rm(this.folderOf(id), { recursive: true, force: true, maxRetries: 3 });
  }

  raise(signal: Signal, id: ThreadId): void {
    mkdirSync(this.#signals, { recursive: true, mode: 0o700 });
    writeFileSync(this.#fileOf(signal, id), "", { mode: 0o600 });
  }

  lower(signal: Signal, id: ThreadId): void {
    rmSync(this.#fileOf(signal, id), { force: true });
  }

  /** How long ago it was raised, even if the clock was set back since, or undefined if it is not up. */
  ageMs(signal: Signal, id: ThreadId): number | undefined {
    const raised = statSync(this.#fileOf(signal, id), { throwIfNoEntry: false });
    return raised && Math.abs(Date.now() - raised.mtimeMs);
  }

  isRaised(signal: Signal, id: ThreadId): boolean {
    return existsSync(this.#fileOf(signal, id));
  }

  raised(...signals: Signal[]): ThreadId[] {
    const names = namesIn(this.#signals).filter((name) => signals.some((signal) => name.endsWith(`.${signal}`)));
    return names.map((name) => path.parse(name).name).filter(isThreadId);
  }

  #fileOf(signal: Signal, id: ThreadId): string {
    return path.join(this.#signals, `${id}.${signal}`);
  }
}

function isThreadId(name: string): name is ThreadId {
  return ThreadId.safeParse(name).success;
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}
