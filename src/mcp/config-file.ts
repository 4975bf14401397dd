// The file calls here are synchronous: they run before every cell, and cost less than a trip to the thread pool.

import { readFileSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { CodeModeError, codeOf, invalid, messageOf } from "../base/errors.ts";
import { writeAtomicallySync } from "../os/atomic-file.ts";
import { cannot, requireFile } from "../os/file-errors.ts";
import { realPath } from "../os/paths.ts";
import { isUnconfirmed } from "../sandbox/planted/reservation.ts";
import { type Entry, type EntryOrigin, type InvalidEntry, parseConfig } from "./config.ts";

const MAX_FILE_BYTES = 1_048_576;

export const userConfigFile = (home: string): string => path.join(home, "mcp.json");

export const workspaceConfigFiles = (folder: string): string[] => [
  path.join(folder, ".vscode", "mcp.json"),
  path.join(folder, ".mcp.json"),
];

export function readText(file: string, maxBytes = MAX_FILE_BYTES): string {
  try {
    const stats = statSync(file);
    requireFile(stats, "read", file);
    if (stats.size > maxBytes) throw new CodeModeError("limit_exceeded", `${file} is larger than 1 MiB.`);
    const text = new TextDecoder().decode(readFileSync(file));
    if (text.includes("\0")) throw invalid(`${file} is not UTF-8 text. Save it as UTF-8.`);
    return text;
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new CodeModeError("not_found", `${file} does not exist. Check the path.`);
    return cannot("read", file)(error);
  }
}

/** Atomic, so that another window reads the old text or the new. */
export function replaceText(file: string, text: string, mode: number): void {
  try {
    writeAtomicallySync(file, text, mode);
  } catch (error) {
    cannot("write", file)(error);
  }
}

function isAbsent(file: string): boolean {
  try {
    return statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? true;
  } catch (error) {
    return codeOf(error) === "ENOTDIR";
  }
}

/** A file of entries, which is parsed again only when its text changes. */
export class ConfigFile {
  readonly #origin: EntryOrigin;
  #last: { text: string; entries: (Entry | InvalidEntry)[] } | undefined;

  constructor(origin: EntryOrigin) {
    this.#origin = origin;
  }

  readIfPresent(): (Entry | InvalidEntry)[] {
    const { source } = this.#origin;
    return isAbsent(source) || isUnconfirmed(realPath(source)) ? [] : this.read();
  }

  read(): (Entry | InvalidEntry)[] {
    try {
      const text = readText(this.#origin.source);
      if (this.#last?.text !== text) this.#last = { text, entries: parseConfig(text, this.#origin) };
      return this.#last.entries;
    } catch (error) {
      const { source } = this.#origin;
      const problem = error instanceof CodeModeError ? error.message : `Cannot read ${source}: ${messageOf(error)}.`;
      return [{ ...this.#origin, name: path.basename(source), problem }];
    }
  }
}

/** Sets one tool to `allow` in its entry, and keeps the file's comments and layout. */
export function writeAlwaysAllow({ source, section, name }: Entry, tool: string): void {
  const file = realpathSync(source);
  const text = readText(file);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
  const edits = modify(text, [section, name, "tools", tool], "allow", { formattingOptions });
  replaceText(file, applyEdits(text, edits), statSync(file).mode);
}
