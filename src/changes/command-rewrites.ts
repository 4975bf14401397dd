import type { CallHook, HookedCall } from "../gate/hooks.ts";
import { entryAt, readSmallFile } from "../os/files.ts";
import { stampOf } from "../os/stamp.ts";
import { withoutBom } from "../tools/edits/encoding.ts";
import type { SeenFiles } from "../tools/edits/seen.ts";

/** Each costs two system calls for every command. */
const MAX_WATCHED_FILES = 100;

const stampAt = (path: string): string => stampOf(entryAt(path));

/**
 * Notices when a thread's command, such as a formatter, changes a file that the thread has just written. Otherwise the
 * change would count as someone else's, and writing the file again would be refused.
 */
export class CommandRewrites implements CallHook {
  readonly #seen: SeenFiles;
  /** The files written last, oldest first, each with the stamp that the thread left it with. */
  readonly #stamps = new Map<string, string>();
  /** For each call that runs, the files that nobody else had changed when it started. */
  readonly #untouched = new WeakMap<HookedCall, string[]>();

  constructor(seen: SeenFiles) {
    this.#seen = seen;
  }

  before(call: HookedCall): undefined {
    if (!call.isAllowed || call.action?.kind !== "command") return;
    const untouched = [...this.#stamps].filter(([path, stamp]) => stampAt(path) === stamp).map(([path]) => path);
    this.#untouched.set(call, untouched);
  }

  after(call: HookedCall): void {
    for (const path of this.#untouched.get(call) ?? []) {
      if (stampAt(path) === this.#stamps.get(path)) continue;
      this.watch(path);
      this.#seen.rewrittenByCommand(path, withoutBom(readSmallFile(path)));
    }
  }

  /** Call it when the thread has just written the file. */
  watch(path: string): void {
    this.#stamps.delete(path);
    this.#stamps.set(path, stampAt(path));
    const [oldest = path] = this.#stamps.keys();
    if (this.#stamps.size > MAX_WATCHED_FILES) this.#stamps.delete(oldest);
  }
}
