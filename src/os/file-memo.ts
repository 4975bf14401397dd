// Remembers a result for as long as the files that it was worked out from stay the same. It sees what is looked at
// through `files.ts` and `realPath`.
import { type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../base/errors.ts";
import { entryAt, type Look, observeLooks } from "./files.ts";
import { isRecent, stampOf } from "./stamp.ts";

/** A file or folder whose unchanged times vouch for some looks, which is far cheaper than repeating them. */
interface Witness {
  stamp?: string | undefined;
  looks: Look[];
}

const statsOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

/** A bound on how long a change could go unnoticed, such as to a link that another link leads to. */
const MAX_AGE_MS = 60_000;

export class FileMemo<Value> {
  readonly value: Value;
  readonly #witnesses = new Map<string, Witness>();
  readonly #looks = new Map<string, Look>();
  readonly #expiresAt: number;

  constructor(compute: () => Value, maxAgeMs = MAX_AGE_MS) {
    this.#expiresAt = performance.now() + maxAgeMs;
    const beganAtMs = Date.now();
    this.value = observeLooks(compute, (look) => this.#note(look));
    for (const [path, witness] of this.#witnesses) {
      // A folder's own permissions do not show in the times of the one above it.
      witness.looks.push(...[this.#looks.get(`entry ${path}`) ?? []].flat());
      const stats = statsOf(path);
      if (stats && !isRecent(stats, beganAtMs)) witness.stamp = stampOf(stats);
    }
  }

  get isCurrent(): boolean {
    if (performance.now() > this.#expiresAt) return false;
    for (const [path, witness] of this.#witnesses) {
      const stats = statsOf(path);
      const stamp = stampOf(stats);
      if (stamp === witness.stamp) continue;
      if (!witness.looks.every((look) => look.again() === look.seen)) return false;
      witness.stamp = stats && isRecent(stats) ? undefined : stamp;
    }
    return true;
  }

  #note(look: Look): void {
    const { kind, path } = look;
    if (this.#looks.has(`${kind} ${path}`)) return;
    this.#looks.set(`${kind} ${path}`, look);
    const above = kind === "entry" ? dirname(path) : path;
    if (!this.#looks.has(`entry ${above}`)) entryAt(above);
    // For as long as that is missing, there is nothing in it.
    if (!this.#looks.get(`entry ${above}`)?.seen) return;
    const witness = this.#witnesses.get(above) ?? { looks: [] };
    this.#witnesses.set(above, witness);
    witness.looks.push(look);
  }
}
