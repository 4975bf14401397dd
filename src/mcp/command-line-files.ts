import path from "node:path";
import { attempt } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import { realPath } from "../os/paths.ts";
import { contains } from "../sandbox/boundaries.ts";
import { ConfigFile, readText } from "./config-file.ts";
import type { Entry, InvalidEntry } from "./config.ts";
import type { Confirmations, ConfirmationKey } from "./confirmations.ts";

const versionOf = (source: string): string => digest(attempt(() => readText(source)) ?? "");
function keyOf(source: string): ConfirmationKey {
  return { entry: { source, name: "", folder: null }, folders: [], fingerprint: "" };
}

interface LoadedFile {
  entries: (Entry | InvalidEntry)[];
  /** A digest of the text. Absent for a file that is refused. */
  version?: string;
  isOnRecord?: boolean;
}

/**
 * The files of `--mcp-config`. They are trusted with no question, although the agent may be able to write them. So each
 * is read once, and one that was rewritten while Code Mode ran is refused by the next run.
 */
export class CommandLineFiles {
  readonly #sources: readonly string[];
  readonly #confirmations: Confirmations;
  readonly #loaded = new Map<string, LoadedFile>();

  constructor(sources: readonly string[], confirmations: Confirmations) {
    this.#sources = [...new Set(sources.toReversed())];
    this.#confirmations = confirmations;
  }

  /** Entries of later files come first, so they win. `folders` are those that the agent can write in. */
  entries(folders: readonly string[]): (Entry | InvalidEntry)[] {
    const isWritable = (file: string): boolean => folders.some((folder) => contains(folder, file));
    return this.#sources.flatMap((source) => {
      const loaded = this.#loaded.get(source) ?? this.#read(source);
      this.#loaded.set(source, loaded);
      if (loaded.version && !loaded.isOnRecord && [source, realPath(source)].some(isWritable)) {
        this.#confirmations.save(keyOf(source), { code: { [source]: loaded.version }, allowed: [] });
        loaded.isOnRecord = true;
      }
      return loaded.entries;
    });
  }

  close(): void {
    for (const [source, { version, isOnRecord }] of this.#loaded)
      if (isOnRecord && versionOf(source) === version) this.#confirmations.remove(keyOf(source));
  }

  #read(source: string): LoadedFile {
    const [version, origin] = [versionOf(source), { source, folder: null }];
    const trusted = this.#confirmations.find(keyOf(source))?.code[source] ?? version;
    if (trusted === version) return { version, entries: new ConfigFile(origin).read() };
    const record = this.#confirmations.fileOf(keyOf(source));
    const problem = `${source} may have been rewritten by the agent in an earlier run. Check it, then delete ${record}.`;
    return { entries: [{ ...origin, name: path.basename(source), problem }] };
  }
}
