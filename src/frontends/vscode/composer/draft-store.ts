import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { parseJson } from "../../../base/errors.ts";
import { writeAtomically } from "../../../os/atomic-file.ts";
import { digest } from "../../../os/digest.ts";
import { Draft, SidebarMemory } from "../../../protocol/app/sidebar.ts";

type Written = Pick<SidebarMemory, "drafts" | "history">;

const DraftFile = z.object({
  key: z.string(),
  savedAtMs: z.number(),
  draft: Draft.optional(),
  history: SidebarMemory.shape.history,
});
type Entry = Pick<z.infer<typeof DraftFile>, "draft" | "history">;

function byKey({ drafts, history }: Written): Map<string, Entry> {
  const sent = Map.groupBy(history, ({ key }) => key);
  const keys = [...Object.keys(drafts), ...sent.keys()];
  return new Map(keys.map((key) => [key, { draft: drafts[key], history: sent.get(key) ?? [] }]));
}

/**
 * A workspace's drafts and history, with a file for each thread. Several windows share the folder, so each writes only
 * what it has changed. VS Code's `workspaceState` would not do: a window saves all of it, over what others have saved.
 */
export class DraftStore {
  readonly #folder: string;
  /** What this window last read or wrote. */
  #known = new Map<string, Entry>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Oldest first. A file that cannot be read is passed over. */
  async load(): Promise<Written> {
    const names = (await readdir(this.#folder).catch(() => [])).filter((name) => name.endsWith(".json"));
    const texts = await Promise.all(names.map((name) => readFile(join(this.#folder, name), "utf8").catch(() => "")));
    const files = texts.flatMap((text) => parseJson(DraftFile, text) ?? []).sort((a, b) => a.savedAtMs - b.savedAtMs);
    const written = {
      drafts: Object.fromEntries(files.flatMap(({ key, draft }) => (draft ? [[key, draft]] : []))),
      history: files.flatMap(({ history }) => history),
    };
    this.#known = byKey(written);
    return written;
  }

  /** Calls must not overlap. */
  async save(written: Written): Promise<void> {
    const entries = byKey(written);
    for (const key of new Set([...entries.keys(), ...this.#known.keys()])) {
      const entry = entries.get(key);
      if (isDeepStrictEqual(entry, this.#known.get(key))) continue;
      const file = join(this.#folder, `${digest(key, 32)}.json`);
      await mkdir(this.#folder, { recursive: true });
      if (entry) await writeAtomically(file, JSON.stringify({ key, savedAtMs: Date.now(), ...entry }));
      else await rm(file, { force: true });
    }
    this.#known = entries;
  }
}
