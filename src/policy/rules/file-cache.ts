// The calls here are synchronous: they come before every command, and cost far less than a trip to the thread pool.

import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { CodeModeError, codeOf, messageOf } from "../../base/errors.ts";
import { cannot, requireFile } from "../../os/file-errors.ts";
import { stampOf } from "../../os/stamp.ts";
import { readRuleSet, type RuleSet, unusable } from "./rule-set.ts";

export const MAX_FILE_BYTES = 1_048_576;
const MAX_FILES = 200;
/** File times are coarse, so a file that changed this recently may change again and keep the same times. */
const SETTLE_MS = 2000;

/** The rules files in a folder, without the hidden ones that editors and archives leave beside them. */
export function listRuleFiles(folder: string): string[] {
  let names;
  try {
    // Most of these folders do not exist, and an exception is the slow way to learn it.
    names = statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];
  } catch (error) {
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "ENOENT") return [];
    return cannot("list", folder)(error);
  }
  const files = names.filter((name) => /^(?!\.[#_]).+\.rules$/i.test(name));
  if (files.length > MAX_FILES)
    throw new CodeModeError("limit_exceeded", `${folder} holds more than ${MAX_FILES} rules files. Join some.`);
  return files.sort().map((name) => path.join(folder, name));
}

function statRuleFile(file: string): { stamp: string; isSettled: boolean } {
  const stats = statSync(file);
  requireFile(stats, "read", file);
  if (stats.size > MAX_FILE_BYTES)
    throw new CodeModeError("limit_exceeded", "The file is larger than 1 MiB. Split it.");
  return { stamp: stampOf(stats), isSettled: Date.now() - stats.ctimeMs > SETTLE_MS };
}

interface Entry {
  /** Set once the file's times can be trusted to show a change. */
  stamp?: string;
  /** The file's bytes, or why it cannot be read. */
  content: Buffer | string;
  rules: Promise<RuleSet>;
}

/** Gives the same promise for a file for as long as the file is the same. */
export class FileCache {
  readonly #entries = new Map<string, Entry>();

  read(file: string): Promise<RuleSet> {
    const old = this.#entries.get(file);
    try {
      const { stamp, isSettled } = statRuleFile(file);
      if (old?.stamp === stamp) return old.rules;
      const content = readFileSync(file);
      const isSame = old && typeof old.content !== "string" && content.equals(old.content);
      const rules = isSame ? old.rules : readRuleSet(file, new TextDecoder().decode(content));
      this.#entries.set(file, { stamp: isSettled ? stamp : undefined, content, rules });
      return rules;
    } catch (error) {
      return this.failed(file, error);
    }
  }

  failed(file: string, error: unknown): Promise<RuleSet> {
    const content = error instanceof CodeModeError ? error.message : `The file cannot be read: ${messageOf(error)}.`;
    const old = this.#entries.get(file);
    const rules = old?.content === content ? old.rules : Promise.resolve(unusable(file, content));
    this.#entries.set(file, { content, rules });
    return rules;
  }

  keepOnly(files: readonly string[]): void {
    for (const file of this.#entries.keys()) if (!files.includes(file)) this.#entries.delete(file);
  }
}
