import { mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { parseJson } from "../../protocol/errors.ts";
import { digest } from "../digest.ts";
import { readText, replaceText } from "./config-file.ts";
import type { Entry } from "./config.ts";

const Confirmation = z.object({
  /** Of the entry as it was shown. */
  fingerprint: z.string(),
  /** The tools that the person chose to allow always. */
  allowed: z.array(z.string()),
});
export type Confirmation = z.infer<typeof Confirmation>;

/** What the person has said of workspaces' servers. Each has a file, so that two windows never undo each other. */
export class Confirmations {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = path.join(home, "mcp-confirmed");
  }

  find(entry: Entry, fingerprint: string): Confirmation | undefined {
    try {
      const found = parseJson(Confirmation, readText(this.#fileOf(entry)));
      return found?.fingerprint === fingerprint ? found : undefined;
    } catch {
      return undefined;
    }
  }

  save(entry: Entry, confirmation: Confirmation): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ source: entry.source, name: entry.name, ...confirmation }, null, 2);
    replaceText(this.#fileOf(entry), `${text}\n`, 0o600);
  }

  remove(entry: Entry): void {
    rmSync(this.#fileOf(entry), { force: true });
  }

  #fileOf({ source, name }: Entry): string {
    return path.join(this.#folder, `${digest([source, name])}.json`);
  }
}
