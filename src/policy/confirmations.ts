import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { writeAtomicallySync } from "../os/atomic-file.ts";
import { digest } from "../os/digest.ts";
import { cannot } from "../os/file-errors.ts";
import { readSmallFile } from "../os/files.ts";

/** The hook or server that a confirmation is about. */
export interface ConfirmationKey {
  /** The file that lists it. */
  source: string;
  name: string;
  /** The workspace that the answer is for. Undefined if it holds in all of them. */
  folder: string | undefined;
  /** A hash of what the person was shown. A confirmation ends when this changes. */
  fingerprint: string;
}

const Stamped = z.object({ fingerprint: z.string() });

/** What the person has said about hooks or servers. Each has its own file, so two windows never undo each other. */
export class Confirmations<Answer extends object> {
  readonly #folder: string;
  readonly #schema: z.ZodType<Answer>;

  /** `folder` must lie in `CODE_MODE_HOME`, where no command can write. */
  constructor(folder: string, schema: z.ZodType<Answer>) {
    this.#folder = folder;
    this.#schema = schema;
  }

  find(key: ConfirmationKey): Answer | undefined {
    const text = readSmallFile(this.fileOf(key));
    return parseJson(Stamped, text)?.fingerprint === key.fingerprint ? parseJson(this.#schema, text) : undefined;
  }

  save(key: ConfirmationKey, answer: Answer): void {
    const { source, name, fingerprint } = key;
    const file = this.fileOf(key);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeAtomicallySync(file, `${JSON.stringify({ source, name, fingerprint, ...answer }, null, 2)}\n`);
    } catch (error) {
      cannot("write", file)(error);
    }
  }

  remove(key: ConfirmationKey): void {
    if (this.find(key)) rmSync(this.fileOf(key), { force: true });
  }

  fileOf({ source, name, folder }: ConfirmationKey): string {
    return join(this.#folder, `${digest([source, name, folder])}.json`);
  }
}
