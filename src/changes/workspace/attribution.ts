import type { Heads } from "../../journal/change-records.ts";
import { ancestry, contains } from "../../os/paths.ts";
import type { Origin } from "../../protocol/app/changes.ts";
import type { ThreadId } from "../../protocol/ids.ts";

/** A command that can write. It is `starting` until the index has the files as they were before it. */
export interface Command {
  state: "starting" | "awaited" | "background";
  threadId: ThreadId;
  origin: Origin;
  /** Where git's HEAD was when it started, in each root and each repository beneath one. Set once it has. */
  heads?: Heads;
  roots: readonly string[];
  /** Set if it has ended, so that a file which changed later is not its work. */
  untilMs?: number;
  /** The folders outside the work tree that it can write to. It has no sandbox if this is absent. */
  opened?: readonly string[] | undefined;
}

/** An edit tool, an undo or the editor is changing these paths, so no command is. */
interface Claim {
  state: "writing";
  paths: readonly string[];
}

export type Activity = Command | Claim;

/** `endedAtMs` is set if its process was killed, or could not scan after it. */
export type Running = Activity & { id: string; endedAtMs: number | undefined };

/** A thread whose review gets a change. */
export interface Author {
  threadId: ThreadId;
  origins: Origin[];
  unattributed: boolean;
  heads: Heads;
}

function nearestHead(heads: Heads, path: string): Heads {
  const folder = ancestry(path).find((each) => Object.hasOwn(heads, each));
  return folder === undefined ? {} : { [folder]: heads[folder] ?? "" };
}

/** Says whose a change is, from what has been running since the last scan. */
export class Attribution {
  readonly #commands: (Command & Running)[];
  readonly #claimed: Set<string>;

  constructor(running: readonly Running[]) {
    this.#commands = running.flatMap((each) => (each.state === "awaited" || each.state === "background" ? each : []));
    this.#claimed = new Set(running.flatMap((each) => (each.state === "writing" ? each.paths : [])));
  }

  /** Whether a command may be writing, so that a changed file has to be copied at once. */
  get hasCommands(): boolean {
    return this.#commands.length > 0;
  }

  /** None if it is somebody else's change. `changedAtMs` tells a killed command's work from what came after. */
  authorsOf(path: string, changedAtMs: () => number): Author[] {
    if (this.#claimed.size > 0 && ancestry(path).some((each) => this.#claimed.has(each))) return [];
    const near = this.#commands.filter(
      ({ roots, untilMs }) => roots.some((root) => contains(root, path)) && (!untilMs || changedAtMs() <= untilMs),
    );
    const awaited = near.filter(
      ({ state, endedAtMs }) => state === "awaited" && (endedAtMs === undefined || changedAtMs() <= endedAtMs),
    );
    const byThread = Map.groupBy(awaited.length > 0 ? awaited : near, ({ threadId }) => threadId);
    return Array.from(byThread, ([threadId, commands]) => ({
      threadId,
      origins: commands.map(({ origin }) => origin),
      unattributed: awaited.length === 0 || byThread.size > 1,
      heads: nearestHead(commands[0]?.heads ?? {}, path),
    }));
  }
}
