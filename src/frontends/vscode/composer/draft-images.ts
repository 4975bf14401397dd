import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CodeModeError } from "../../../base/errors.ts";
import type { SidebarMemory } from "../../../protocol/app/sidebar.ts";

function imagesIn({ drafts, history }: SidebarMemory): string[] {
  return [...Object.values(drafts), ...history].flatMap(({ attachments }) =>
    attachments.flatMap((attachment) => (attachment.kind === "image" ? attachment.id : [])),
  );
}

/** Pasted pictures, as data URLs in files, for as long as a draft or the history holds them. */
export class DraftImages {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async keep(url: string): Promise<string> {
    const id = crypto.randomUUID();
    await mkdir(this.#folder, { recursive: true });
    await writeFile(join(this.#folder, id), url, { mode: 0o600 });
    return id;
  }

  read({ id, label }: { id: string; label: string }): Promise<string> {
    return readFile(join(this.#folder, id), "utf8").catch(() => {
      throw new CodeModeError("not_found", `${label} is no longer kept. Remove it, and paste it again.`);
    });
  }

  async dropUnused(before: SidebarMemory, after: SidebarMemory): Promise<void> {
    const used = new Set(imagesIn(after));
    const unused = imagesIn(before).filter((id) => !used.has(id));
    await Promise.all(unused.map((id) => rm(join(this.#folder, id), { force: true })));
  }
}
