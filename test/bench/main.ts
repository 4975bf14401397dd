// Prints the benchmark's tables, or only those named: npm run bench -- [NAME...] [--seed N] [--quick]
import { spawnSync } from "node:child_process";
import { availableParallelism, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { provideCodex } from "../../scripts/codex.ts";
import { messageOf } from "../../src/base/errors.ts";
import { isolated } from "../frontends/codex/schemas.ts";
import { type BenchOptions, print } from "./table.ts";

interface Table {
  /** `codex` is Linux with the pinned Codex installed. `namespace` is that, where only loopback can be reached. */
  needs?: "codex" | "namespace";
  run(options: BenchOptions): Promise<unknown>;
}

const TABLES: Record<string, Table> = {
  tasks: { needs: "namespace", run: async (options) => (await import("./app-servers.ts")).benchAppServers(options) },
  large: { needs: "namespace", run: async (options) => (await import("./large.ts")).benchLarge(options) },
  agents: { needs: "namespace", run: async (options) => (await import("./agents.ts")).benchAgents(options) },
  default: { needs: "codex", run: async (options) => (await import("./hosts/warm.ts")).benchDefaultWires(options) },
  grpc: { needs: "codex", run: async (options) => (await import("./hosts/warm.ts")).benchGrpc(options) },
  start: { needs: "codex", run: async (options) => (await import("./hosts/footprint.ts")).benchFootprint(options) },
  remote: { run: async (options) => (await import("./hosts/remote.ts")).benchRemote(options) },
  owner: { run: async (options) => (await import("./owner.ts")).benchOwner(options) },
  wide: { run: async (options) => (await import("./wide.ts")).benchWide(options) },
  search: { run: async (options) => (await import("./search.ts")).benchSearch(options) },
  reads: { run: async (options) => (await import("./reads.ts")).benchReads(options) },
  skills: { run: async (options) => (await import("./skills.ts")).benchSkills(options) },
  hooks: { run: async (options) => (await import("./hooks.ts")).benchHooks(options) },
  snapshots: { run: async (options) => (await import("./snapshots.ts")).benchSnapshots(options) },
  soak: { run: async (options) => (await import("./soak.ts")).benchSoak(options) },
  extension: { run: async (options) => (await import("./extension.ts")).benchExtension(options) },
  threads: { run: async () => (await import("./threads.ts")).benchThreads(print) },
  cost: { run: async () => (await import("./tasks/tasks.ts")).benchTasks() },
  sidebar: { run: () => import("./sidebar.ts") },
  waiting: { needs: "namespace", run: async () => (await import("./app-servers.ts")).benchLongCommand() },
};

/** A table that takes longer has hung. */
const TABLE_MS = 15 * 60_000;

/** Why a table cannot run here, if it cannot. */
function obstacleTo({ needs }: Table) {
  if (!needs) return undefined;
  if (process.platform !== "linux") return "the comparison with Codex needs Linux";
  if (needs === "namespace" && spawnSync("unshare", isolated("true")).status !== 0) {
    return "Codex is only run in a network namespace, and none can be made here. It takes `unshare`, `ip`, and root or user namespaces";
  }
  try {
    return void provideCodex();
  } catch (error) {
    return `Codex could not be installed: ${messageOf(error).split("\n")[0]}`;
  }
}

/** Each table has a process of its own, so that none inherits another's heap. Says whether it ran to its end. */
function runApart(name: string, flags: string[]) {
  console.log(`\n== ${name} (load average ${loadavg()[0].toFixed(2)}) ==`);
  const obstacle = obstacleTo(TABLES[name]);
  if (obstacle) {
    console.log(`NOT RUN, because ${obstacle}.`);
    return false;
  }
  const node = [process.execPath, import.meta.filename, name, "--child", ...flags];
  const [program, ...args] = TABLES[name].needs === "namespace" ? ["unshare", ...isolated(...node)] : node;
  return spawnSync(program, args, { stdio: "inherit", timeout: TABLE_MS }).status === 0;
}

const flag = { type: "boolean", default: false } as const;
const { values, positionals } = parseArgs({
  options: { seed: { type: "string", default: "1" }, quick: flag, child: flag },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(TABLES);

if (!/^\d+$/.test(values.seed) || !names.every((name) => Object.hasOwn(TABLES, name))) {
  console.error(`Usage: npm run bench -- [${Object.keys(TABLES).join("|")}]... [--seed N] [--quick]`);
  process.exitCode = 2;
} else if (values.child) {
  await TABLES[names[0]].run({ seed: Number(values.seed), quick: values.quick });
} else {
  console.log(
    `${availableParallelism()} cores, seed ${values.seed}. A ratio above 1 is a win. See docs/performance.md.`,
  );
  const unfinished = names.filter(
    (name) => !runApart(name, [`--seed=${values.seed}`, ...(values.quick ? ["--quick"] : [])]),
  );
  if (unfinished.length > 0) console.error(`\nFailed or not run: ${unfinished.join(", ")}.`);
  process.exitCode = unfinished.length > 0 ? 1 : 0;
}
