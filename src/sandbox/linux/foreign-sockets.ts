// A read-only mount does not stop `connect`. So each socket that a command could see, and that is not the sandbox's
// own, is found before the command and covered. Abstract sockets belong to the network namespace, and need nothing.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { attempt } from "../../base/errors.ts";
import { getOrInsert } from "../../base/maps.ts";
import { Mutex } from "../../base/mutex.ts";
import { entryAt } from "../../os/files.ts";
import { realPath } from "../../os/paths.ts";
import { systemProgram } from "../../os/processes/programs.ts";
import type { Mode } from "../layout.ts";
import { SpecialFiles } from "./special-files.ts";

/** How often the folders with no watch are compared, unless a new socket on the machine prompts it. */
const THOROUGH_MS = 60_000;
const BOUND_NAME = /^\w+: (?:\w+ +){6}([^@\n].*)$/gm;
const MAX_PROBES = 50;

/** The paths that a network namespace's sockets were bound to, as they were given then. */
function boundNames(pid: number): string[] {
  const table = attempt(() => readFileSync(`/proc/${pid}/net/unix`, "utf8")) ?? "";
  return [...new Set(Array.from(table.matchAll(BOUND_NAME), ([, name = ""]) => name))].sort();
}

/**
 * Whether the file is only what a server left behind, which nothing can ever listen on again. A datagram socket learns
 * that with no connection that a living server would see. Node has none, and `logger --no-act` sends nothing.
 */
function isStale(socket: string): Promise<boolean> {
  const args = ["--no-act", "--udp", "--socket-errors=on", "--socket", socket, "-"];
  return new Promise((resolve) => {
    execFile(systemProgram("logger") ?? "/usr/bin/logger", args, { env: {} }, (_error, _stdout, stderr) =>
      resolve(stderr.endsWith(": Connection refused\n")),
    );
  });
}

export class ForeignSockets {
  readonly #trees = new Map<string, SpecialFiles>();
  /** By device, inode and birth. A socket that was foreign can go stale, but never becomes the sandbox's own. */
  #known = new Map<string, "foreign" | "harmless">();
  #outside = { names: "", paths: [] as string[], at: -Infinity };
  readonly #mutex = new Mutex();

  /** The paths to cover. Some may lie where commands see nothing anyway. */
  find(roots: readonly string[], mode: Mode): Promise<string[]> {
    return this.#mutex.run(async () => {
      const names = boundNames(process.ppid);
      const isThorough = names.join("\n") !== this.#outside.names || performance.now() - this.#outside.at > THOROUGH_MS;
      if (isThorough) {
        const paths = names.filter((name) => isAbsolute(name)).map(realPath);
        this.#outside = { names: names.join("\n"), paths, at: performance.now() };
      }
      const found = await Promise.all(roots.map((root) => this.#treeOf(root).find(isThorough)));
      const inWorkspace = await this.#foreignAmong([...new Set(found.flat())], mode, isThorough);
      const elsewhere = this.#outside.paths.filter((path) => entryAt(path)?.isSocket());
      return [...new Set([...inWorkspace, ...elsewhere])];
    });
  }

  #treeOf(root: string): SpecialFiles {
    return getOrInsert(this.#trees, root, () => new SpecialFiles(root));
  }

  async #foreignAmong(paths: readonly string[], mode: Mode, isThorough: boolean): Promise<string[]> {
    const before = this.#known;
    const known = (this.#known = new Map());
    // A command that passes a socket off as its own runs now, so it could have reached that one anyway.
    const own = mode === "read-only" || paths.length === 0 ? [] : boundNames(process.pid).map((name) => basename(name));
    const foreign: string[] = [];
    let probes = 0;
    for (const path of paths) {
      const entry = entryAt(path);
      // Through a named pipe, a read-only command could have another do its writing.
      if (entry?.isFIFO() && mode === "read-only") foreign.push(path);
      if (!entry?.isSocket()) continue;
      const id = `${entry.dev} ${entry.ino} ${entry.birthtimeMs || entry.ctimeMs}`;
      const earlier = before.get(id);
      const isHarmless =
        earlier === "harmless" ||
        (!earlier && own.includes(basename(path))) ||
        ((!earlier || isThorough) &&
          probes++ < MAX_PROBES &&
          (await isStale(path)) &&
          entryAt(path)?.ino === entry.ino);
      known.set(id, isHarmless ? "harmless" : "foreign");
      if (!isHarmless) foreign.push(path);
    }
    return foreign;
  }
}
