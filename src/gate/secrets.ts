import { readdirSync, readFileSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { parseEnv } from "node:util";
import { Mask } from "../base/mask.ts";
import { stampOf } from "../os/stamp.ts";
import type { Action } from "../protocol/app/approvals.ts";
import { isEnvFile } from "../sandbox/boundaries.ts";
import { inSingleQuotes } from "../tools/shell/script.ts";

const SKIPPED_FOLDER = /^(\..*|node_modules|vendor|target|dist|build|venv|__pycache__)$/;
const MAX_DEPTH = 3;
const MAX_FOLDERS = 2000;
const MAX_FILE_BYTES = 1_048_576;
/** The workspace's top is looked at for every command. The folders below it are searched again this often. */
const SEARCH_EVERY_MS = 30_000;
/** A cell can make thousands of reads, so those look at the known files again only this often. */
const REREAD_EVERY_MS = 20;

const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|PRIVATE|SALT|DSN|WEBHOOK/i;
/**
 * For the process's environment. It is stricter, since `SECRET_VARIABLE` would also match `PWD` and `GIT_AUTHOR_NAME`.
 */
const CREDENTIAL_VARIABLE = /(KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|_PASS|_PAT)$/i;
const CREDENTIAL_VALUE = /^(?![./~]|[a-z]:\\)[^]{12}/i;
const URL_PASSWORD = /^[\w+.-]+:\/\/[^\s:/@]*:(\S+)@/;
const COMMON_WORD = /^(true|false|postgres|password|secret|changeme|example|localhost|enabled|disabled|\$\{?\w+\}?)$/i;
const RANDOM_LOOKING = /^(?=.*\d)(?=.*[a-z])(?![./~]|\w+:\/\/)\S{16,}$/i;

/** What to hide of one variable. Hiding `development` or `3000` wherever it appears would only garble the work. */
function secretsIn(name: string, value: string): string[] {
  const password = URL_PASSWORD.exec(value)?.[1];
  const isSecret = SECRET_VARIABLE.test(name) || RANDOM_LOOKING.test(value);
  // A value of several lines is printed with other line ends, or one line at a time.
  const lines = isSecret ? value.split(/\r?\n/) : [];
  return [...lines, password ?? ""].filter(
    (text) => text.length >= 6 && !COMMON_WORD.test(text) && !text.startsWith("-----"),
  );
}

/** Commands inherit these, and one `env` would print them all. */
function credentialsIn(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isCredential = ([name, value = ""]: [string, string | undefined]): boolean =>
    URL_PASSWORD.test(value) || (CREDENTIAL_VARIABLE.test(name) && CREDENTIAL_VALUE.test(value));
  return Object.fromEntries(Object.entries(env).filter(isCredential));
}

function stampIfReadable(file: string): string | undefined {
  try {
    const stats = statSync(file);
    const readable = stats.isDirectory() || (stats.isFile() && stats.size <= MAX_FILE_BYTES);
    return readable ? stampOf(stats) : undefined;
  } catch {
    return undefined;
  }
}

/** The values in a workspace's `.env` files, and the environment's credentials. One that has been seen stays hidden. */
export class Secrets {
  readonly mask = new Mask();
  readonly #roots: () => readonly string[];
  readonly #files = new Set<string>();
  readonly #stamps = new Map<string, string | undefined>();
  #search: Promise<void> | undefined;
  #searchedAt = -Infinity;
  #rereadAt = -Infinity;

  constructor(roots: () => readonly string[]) {
    this.#roots = roots;
    this.learnValues(credentialsIn(process.env));
  }

  /**
   * Makes `mask` ready for what `action` could bring to light, or with none for other text, such as a stored value.
   * The folders are searched again from time to time, and only the first search is waited for.
   */
  async prepare(action?: Action): Promise<void> {
    const now = performance.now();
    if (now - this.#searchedAt > SEARCH_EVERY_MS) {
      this.#searchedAt = now;
      const search = this.#searchFolders();
      this.#search ??= search;
    }
    await this.#search;
    // A file that a call names counts wherever it lies.
    const named = (action?.kind === "write" ? action.paths : action?.kind === "read" ? [action.path] : []).filter(
      isEnvFile,
    );
    for (const file of named) this.#files.add(file);
    if (named.length > 0 || (action && action.kind !== "read") || now - this.#rereadAt > REREAD_EVERY_MS) this.reread();
  }

  /** Looks at the workspace's top and the files already found, which costs a few system calls. */
  reread(): void {
    this.#rereadAt = performance.now();
    for (const root of this.#roots()) {
      this.#ifChanged(root, () => {
        for (const name of readdirSync(root).filter(isEnvFile)) this.#files.add(path.join(root, name));
      });
    }
    for (const file of this.#files)
      this.#ifChanged(file, () => this.learn(new TextDecoder().decode(readFileSync(file))));
  }

  #ifChanged(file: string, read: () => void): void {
    const stamp = stampIfReadable(file);
    if (stamp === undefined || stamp === this.#stamps.get(file)) return;
    this.#stamps.set(file, stamp);
    try {
      read();
    } catch {
      // A file that we cannot read cannot be printed by our commands either.
    }
  }

  /** Takes the secrets from text in the form of a `.env` file. */
  learn(text: string): void {
    this.learnValues(parseEnv(text));
  }

  learnValues(values: NodeJS.ReadOnlyDict<string>): void {
    for (const [name, value = ""] of Object.entries(values)) {
      for (const secret of secretsIn(name, value)) {
        this.mask.add(name, secret);
        // As it is shown in a command's `env`.
        this.mask.add(name, inSingleQuotes(secret));
      }
    }
  }

  async #searchFolders(): Promise<void> {
    let [level, left] = [[...this.#roots()], MAX_FOLDERS];
    for (let depth = 0; depth <= MAX_DEPTH; depth++) {
      const listings = await Promise.all(
        level.map((folder) => readdir(folder, { withFileTypes: true }).catch(() => [])),
      );
      level = [];
      for (const entry of listings.flat()) {
        if (!entry.isDirectory() && isEnvFile(entry.name)) this.#files.add(path.join(entry.parentPath, entry.name));
        if (entry.isDirectory() && !SKIPPED_FOLDER.test(entry.name) && left-- > 0)
          level.push(path.join(entry.parentPath, entry.name));
      }
    }
  }
}
