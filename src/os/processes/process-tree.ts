// Each command leads a session of its own, so the leader's process id finds everything that it started, even after the
// leader has ended.
import { type ChildProcessByStdio, execFile, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { attempt } from "../../base/errors.ts";

/** Prints the id, parent, group and (on Linux) session of each process. */
const TABLE = `
table() {
  if [ -r /proc/self/stat ]; then cat /proc/[0-9]*/stat | sed -n 's/ (.*) [^Z] / /p' | cut -d ' ' -f 1-4
  else ps -A -o pid= -o ppid= -o pgid=; fi
}`;

/**
 * Sends SIGTERM, and SIGKILL a moment later, to the groups, sessions and descendants of the leaders in $1. The leaders
 * get only the SIGKILL: one may be a sandbox, whose end would leave the others no time to clean up. Parents are
 * signalled before their children, since a shell whose child ended first would go on to its next command.
 */
const END = `${TABLE}
members() {
  table | awk -v leaders="$1" '
    function show(id) {
      if (!(id in seen) || (id in shown)) return
      shown[id] = 1
      show(parent[id])
      if (!(id in leader)) print id
    }
    BEGIN { split(leaders, list, " "); for (i in list) ours[list[i]] = leader[list[i]] = 1 }
    { parent[$1] = $2; group[$1] = $3; session[$1] = $4 }
    END {
      do {
        found = 0
        for (id in parent) if (!(id in seen) && (id in ours || parent[id] in ours || group[id] in ours || session[id] in ours))
          ours[id] = seen[id] = found = 1
      } while (found)
      for (id in seen) show(id)
    }'
}
first=$(members "$1" | tr '\\n' ' ')
if [ -n "$first" ]; then kill -s TERM $first; sleep 0.3; kill -s KILL $first $(members "$1 $first"); fi
for leader in $1; do kill -s KILL -- "-$leader"; done`;

/** Reads the list of leaders from a pipe, and ends them when it closes, as it does however the owner ends. */
const WATCHDOG = `while read -r line; do set -- "$line"; done; [ -n "$1" ] || exit 0; ${END}`;

const SWEEP_MS = 2000;
const EARLY_SWEEP_MS = 150;
/** The PATH for our own helper programs. The person's PATH may hold a folder that commands can write to. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin";
const SCRIPT_OPTIONS = { cwd: "/", env: { PATH: SYSTEM_PATH }, maxBuffer: 1 << 26 };

const watched = new Set<ProcessTree>();
let watchdog: ChildProcessByStdio<Writable, null, null> | undefined;
let nextSweep: NodeJS.Timeout | undefined;
let earlySweep: NodeJS.Timeout | undefined;
const leadersToEnd: number[] = [];
let nextEnd = Promise.resolve();

/** Gives undefined if the script could not run. */
async function runScript(script: string, ...args: string[]): Promise<string | undefined> {
  try {
    return (await promisify(execFile)("/bin/sh", ["-c", script, "code-mode", ...args], SCRIPT_OPTIONS)).stdout;
  } catch {
    return undefined;
  }
}

function startWatchdog(): NonNullable<typeof watchdog> {
  // Detached, so that it outlasts a signal to the owner's whole group.
  const child = spawn("/bin/sh", ["-c", WATCHDOG, "code-mode-watchdog"], {
    ...SCRIPT_OPTIONS,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const forget = (): void => {
    if (watchdog === child) watchdog = undefined;
  };
  child.on("error", forget).on("exit", forget).unref();
  (child.stdin as Socket).on("error", forget).unref();
  return child;
}

function tellWatchdog(): void {
  (watchdog ??= startWatchdog()).stdin.write(`${[...watched].map(({ leader }) => leader).join(" ")}\n`);
  // A living leader's id cannot be reused, so a server that runs for days needs no sweep.
  if (watched.values().some((tree) => !tree.hasLeader)) nextSweep ??= setTimeout(() => void sweep(), SWEEP_MS).unref();
}

/** Forgets the trees that have no process left, before the kernel reuses their ids for unrelated processes. */
async function sweep(): Promise<void> {
  const trees = [...watched];
  const table = await runScript(`${TABLE}; table`);
  const inUse = new Set(table?.split(/\s+/).map(Number));
  for (const tree of trees) if (table && !inUse.has(tree.leader)) tree.forget();
  clearTimeout(nextSweep);
  nextSweep = undefined;
  tellWatchdog();
}

async function endNow(leaders: readonly number[]): Promise<void> {
  await runScript(END, leaders.join(" "));
  // The script cannot start while a runaway command holds every process slot, so the groups are killed from here too.
  // Killing a group that has already gone throws.
  for (const leader of leaders) attempt(() => process.kill(-leader, "SIGKILL"));
}

/** One Stop may end hundreds of commands, which then share one run of the script. */
function endSoon(leader: number): Promise<void> {
  leadersToEnd.push(leader);
  if (leadersToEnd.length === 1) nextEnd = setImmediate().then(() => endNow(leadersToEnd.splice(0)));
  return nextEnd;
}

/** A command and all that it starts. It is ended with the owner, even if the command itself has returned. */
export class ProcessTree {
  readonly leader: number;
  hasLeader = true;
  readonly #gone = Promise.withResolvers<void>();
  readonly gone = this.#gone.promise;
  #ended: Promise<void> | undefined;

  constructor(leader: number) {
    this.leader = leader;
  }

  watch(): void {
    watched.add(this);
    tellWatchdog();
  }

  /** Most trees end with their leader, so this schedules an early sweep. */
  leaderEnded(): void {
    this.hasLeader = false;
    earlySweep ??= setTimeout(() => {
      earlySweep = undefined;
      void sweep();
    }, EARLY_SWEEP_MS).unref();
  }

  forget(): void {
    if (watched.delete(this)) tellWatchdog();
    this.#gone.resolve();
  }

  async end(): Promise<void> {
    if (watched.has(this)) await (this.#ended ??= endSoon(this.leader));
    this.forget();
  }
}
