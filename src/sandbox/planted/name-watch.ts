import { type FSWatcher, watch } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entryAt } from "../../os/files.ts";
import { ancestry, contains } from "../../os/paths.ts";
import type { Boundaries } from "../boundaries.ts";
import { isWorkspaceFile, workspaceFilesIn } from "../guards.ts";
import { abandonedLeases, Lease, RENEW_MS } from "./lease.ts";
import { confirm, isReserved, onSave, Reservation, type Suspect } from "./reservation.ts";

/**
 * The time from a change to the check. It lets a command finish a file that it has begun, and most commands end within
 * it, so they need no watcher at all.
 */
const CHECK_MS = 50;

/** The protected names in folders that a command can write to. */
export interface ProtectedNames {
  missing: string[];
  present: string[];
  /** The git folders that it has been allowed to create. */
  granted: string[];
  /** The workspace's folders, where a new workspace file can have any name. */
  roots: string[];
}

/** Watches the names that one command could create, for as long as any of its processes runs. */
export class NameWatch {
  readonly #suspect: Suspect;
  readonly #workspace: string;
  readonly #reservations: Reservation[];
  readonly #roots: string[];
  readonly #present: string[];
  readonly #known: Set<string>;
  readonly #stopListening: () => void;
  readonly #lease: Lease;
  readonly #renewal: NodeJS.Timeout;
  #watchers: FSWatcher[] = [];
  #nextCheck: NodeJS.Timeout | undefined;

  /** Throws if the lease cannot be written. The command must not run then. */
  constructor({ missing, present, granted, roots }: ProtectedNames, workspace: string, suspect: Suspect) {
    // One that is present and reserved is about to be set aside, and is then free for this command too.
    const names = [...missing, ...present.filter(isReserved)];
    this.#lease = new Lease(suspect.home);
    this.#roots = roots;
    this.#known = new Set([...names, ...present]);
    this.#lease.write({ workspace, names, confirmed: [], roots, present });
    confirm(granted);
    this.#suspect = suspect;
    this.#present = present;
    this.#stopListening = onSave((paths) => this.#adopt(paths));
    this.#workspace = workspace;
    this.#reservations = names.map((name) => Reservation.hold(name, suspect));
    // The check also covers file systems that report no changes.
    this.#renewal = setInterval(() => this.#checkSoon(), RENEW_MS).unref();
    this.#checkSoon();
  }

  /** Checks now, and resolves once the person has answered for whatever was found. */
  async settle(): Promise<void> {
    this.#adoptNew();
    for (const reservation of this.#reservations) reservation.check(true);
    await Promise.all(this.#reservations.flatMap((reservation) => reservation.questionAbout(this.#suspect) ?? []));
  }

  /** Call it when the command's last process has ended. */
  async close(): Promise<void> {
    await this.settle();
    this.#stopListening();
    clearInterval(this.#renewal);
    clearTimeout(this.#nextCheck);
    for (const watcher of this.#watchers) watcher.close();
    for (const reservation of this.#reservations) reservation.release(this.#suspect);
    this.#lease.remove();
  }

  /** Reserves the workspace files among these paths that were not there when the command started. */
  #adopt(paths: readonly string[]): void {
    for (const path of paths.filter(isWorkspaceFile)) {
      if (this.#known.has(path) || !this.#roots.includes(dirname(path))) continue;
      this.#known.add(path);
      this.#reservations.push(Reservation.hold(path, this.#suspect));
    }
  }

  #adoptNew(): void {
    for (const root of this.#roots) this.#adopt(workspaceFilesIn(root));
  }

  #checkSoon(): void {
    this.#nextCheck ??= setTimeout(() => this.#check(), CHECK_MS).unref();
  }

  #check(): void {
    this.#nextCheck = undefined;
    this.#adoptNew();
    const names = this.#reservations.map(({ name }) => name);
    const confirmed = this.#reservations.flatMap((reservation) => reservation.confirmed);
    attempt(() =>
      this.#lease.write({ workspace: this.#workspace, names, confirmed, roots: this.#roots, present: this.#present }),
    );
    this.#watch(names, confirmed);
    for (const reservation of this.#reservations) if (reservation.check(false)) this.#checkSoon();
  }

  /** Watches the nearest folder that exists above each name, and those that hold what the person saved in one. */
  #watch(names: readonly string[], confirmed: readonly string[]): void {
    const nearest = (path: string): string[] =>
      ancestry(dirname(path))
        .filter((each) => entryAt(each))
        .slice(0, 1);
    const matters = (path: string): boolean =>
      isWorkspaceFile(path) || names.some((name) => contains(path, name) || contains(name, path));
    const old = this.#watchers;
    this.#watchers = [...new Set([...this.#roots, ...[...names, ...confirmed].flatMap(nearest)])].flatMap((folder) => {
      const changed = (_: string, entry: string | null): void => {
        if (matters(join(folder, entry ?? ""))) this.#checkSoon();
      };
      return attempt(() => watch(folder, { persistent: false }, changed).on("error", () => {})) ?? [];
    });
    for (const watcher of old) watcher.close();
  }
}

/** Sets aside at once what the commands of a killed process left, and resolves when the person has answered. */
export async function recoverNames({ home, workspace }: Boundaries, suspect: Suspect): Promise<void> {
  const closing = abandonedLeases(home, workspace).map((lease) => {
    const names = new NameWatch({ missing: lease.names, present: [], granted: [], roots: [] }, workspace, suspect);
    confirm(lease.confirmed);
    lease.remove();
    return names.close();
  });
  await Promise.all(closing);
}
