import { mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { attempt, parseJson } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import { readText, replaceText } from "./config-file.ts";
import type { EntryOrigin } from "./config.ts";

const MAX_RECORD_BYTES = 64 * 1_048_576;

const Confirmation = z.object({
  /** A version of each file and package in the workspace that it runs. */
  code: z.record(z.string(), z.string()),
  /** The tools that the person chose to allow always. */
  allowed: z.array(z.string()),
});
export type Confirmation = z.infer<typeof Confirmation>;

const Stored = Confirmation.extend({ fingerprint: z.string() });

/** The entry that a confirmation is about. */
export interface ConfirmationKey {
  entry: EntryOrigin & { name: string };
  folders: readonly string[];
  /** A confirmation ends when this changes. */
  fingerprint: string;
}

/** The servers and code that the person trusts. Each server has its own file, so two windows never undo each other. */
export class Confirmations {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = path.join(home, "mcp-confirmed");
  }

  find(key: ConfirmationKey): Confirmation | undefined {
    const found = parseJson(Stored, attempt(() => readText(this.fileOf(key), MAX_RECORD_BYTES)) ?? "");
    return found?.fingerprint === key.fingerprint ? found : undefined;
  }

  save(key: ConfirmationKey, { code, allowed }: Confirmation): void {
    const { entry, fingerprint } = key;
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ source: entry.source, name: entry.name, fingerprint, allowed, code }, null, 2);
    replaceText(this.fileOf(key), `${text}\n`, 0o600);
  }

  remove(key: ConfirmationKey): void {
    if (this.find(key)) rmSync(this.fileOf(key), { force: true });
  }

  fileOf({ entry, folders }: ConfirmationKey): string {
    return path.join(this.#folder, `${digest([entry.source, entry.name, entry.folder ?? folders[0]])}.json`);
  }
}
