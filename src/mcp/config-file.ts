// The file calls here are synchronous: they run before every cell, and cost less than a trip to the thread pool.

import { realpathSync, statSync } from "node:fs";
import path from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { attempt, CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import { writeAtomicallySync } from "../os/atomic-file.ts";
import { readText } from "../os/config-text.ts";
import { cannot } from "../os/file-errors.ts";
import { realPath } from "../os/paths.ts";
import { isUnconfirmed } from "../sandbox/planted/reservation.ts";
import { type Entry, type EntryOrigin, type InvalidEntry, parseConfig } from "./config.ts";
import { CODEX_SECTION, type TomlLibrary } from "./other-products.ts";

export const userConfigFile = (home: string): string => path.join(home, "mcp.json");

export const workspaceConfigFiles = (folder: string): EntryOrigin[] => [
  { source: path.join(folder, ".vscode", "mcp.json"), folder },
  { source: path.join(folder, ".mcp.json"), folder },
  { source: path.join(folder, ".codex", "config.toml"), folder, product: "Codex" },
];

let toml: TomlLibrary | undefined;

/** Atomic, so that another window reads the old text or the new. */
function replaceText(file: string, text: string, mode: number): void {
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

  /** Loads the library that reading it takes, if it lists any server. Until then it counts as empty. */
  async loadParser(): Promise<void> {
    const { source, product } = this.#origin;
    if (product !== "Codex" || toml || isAbsent(source)) return;
    if (attempt(() => readText(source))?.includes(CODEX_SECTION)) toml = await import("../base/toml.ts");
  }

  readIfPresent(): (Entry | InvalidEntry)[] {
    const { source } = this.#origin;
    return isAbsent(source) || isUnconfirmed(realPath(source)) ? [] : this.read();
  }

  read(): (Entry | InvalidEntry)[] {
    try {
      const text = readText(this.#origin.source);
      const isToml = this.#origin.product === "Codex";
      if (isToml && !(toml && text.includes(CODEX_SECTION))) return [];
      if (this.#last?.text !== text)
        this.#last = { text, entries: parseConfig(text, this.#origin, isToml ? toml : undefined) };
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
