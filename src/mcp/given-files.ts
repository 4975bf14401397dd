import path from "node:path";
import { attempt } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import { realPath } from "../os/paths.ts";
import { contains } from "../sandbox/boundaries.ts";
import { ConfigFile, readText } from "./config-file.ts";
import type { Entry, Problem } from "./config.ts";
import type { Confirmations, Subject } from "./confirmations.ts";

const versionOf = (source: string): string => digest(attempt(() => readText(source)) ?? "");
const subjectOf = (source: string): Subject => ({
  entry: { source, name: "", folder: null },
  folders: [],
  fingerprint: "",
});

interface Reading {
  entries: (Entry | Problem)[];
  /** Absent for a file that is refused. */
  version?: string;
  isOnRecord?: boolean;
}

/**
 * The files of `--mcp-config`. They are believed without a question, although they may lie where the agent can write.
 * So each is read once, and one that was rewritten while Code Mode ran is refused by the next run.
 */
export class GivenFiles {
  readonly #sources: readonly string[];
  readonly #confirmations: Confirmations;
  readonly #readings = new Map<string, Reading>();

  constructor(sources: readonly string[], confirmations: Confirmations) {
    this.#sources = [...new Set(sources.toReversed())];
    this.#confirmations = confirmations;
  }

  /** The last file's first. The agent can write in `folders`. */
  entries(folders: readonly string[]): (Entry | Problem)[] {
    const isWritable = (file: string): boolean => folders.some((folder) => contains(folder, file));
    return this.#sources.flatMap((source) => {
      const reading = this.#readings.get(source) ?? this.#read(source);
      this.#readings.set(source, reading);
      if (reading.version && !reading.isOnRecord && [source, realPath(source)].some(isWritable)) {
        this.#confirmations.save(subjectOf(source), { code: { [source]: reading.version }, allowed: [] });
        reading.isOnRecord = true;
      }
      return reading.entries;
    });
  }

  close(): void {
    for (const [source, { version, isOnRecord }] of this.#readings)
      if (isOnRecord && versionOf(source) === version) this.#confirmations.remove(subjectOf(source));
  }

  #read(source: string): Reading {
    const [version, origin] = [versionOf(source), { source, folder: null }];
    const vouched = this.#confirmations.find(subjectOf(source))?.code[source] ?? version;
    if (vouched === version) return { version, entries: new ConfigFile(origin).read() };
    const record = this.#confirmations.fileOf(subjectOf(source));
    const problem = `${source} may have been rewritten by the agent in an earlier run. Check it, then delete ${record}.`;
    return { entries: [{ ...origin, name: path.basename(source), problem }] };
  }
}
