import { execFileSync } from "node:child_process";

/** Every process that is not a zombie. */
function processes() {
  return execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

export const runnersOf = (host: number) => processes().flatMap(({ pid, parent }) => (parent === host ? [pid] : []));

export const stillAlive = (pids: number[]) => processes().flatMap(({ pid }) => (pids.includes(pid) ? [pid] : []));

/** How many threads of the host's runners want the CPU now. */
export function busyThreads(host: number) {
  const runners = runnersOf(host);
  if (runners.length === 0) return 0;
  const threads = process.platform === "darwin" ? ["-M"] : ["-L", "-o", "stat="];
  const rows = execFileSync("ps", [...threads, "-p", runners.join()], { encoding: "utf8" });
  return rows.match(/(^|\s)R/gm)?.length ?? 0;
}
