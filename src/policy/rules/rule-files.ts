import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import path from "node:path";
import { CodeModeError, invalid } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import { isUnconfirmed } from "../../sandbox/planted/reservation.ts";
import { FileCache, listRuleFiles, MAX_FILE_BYTES } from "./file-cache.ts";
import { DEFAULT_FILE, UNCONFINED_FILE, userRulesFolder, WORKSPACE_FOLDERS } from "./locations.ts";
import type { Origin } from "./matcher.ts";
import { RuleBook, type RuleBookPaths } from "./rule-book.ts";
import { normalHost, type Protocol, type RuleSet } from "./rule-set.ts";

export interface RuleFilesOptions extends RuleBookPaths {
  /** Whether the workspace's own rules are read. */
  trusted: () => boolean;
}

interface FoundFile {
  file: string;
  origin: Origin;
  rules: Promise<RuleSet>;
}

/** Writes a Starlark string literal, with every invisible character escaped. */
function quote(text: string): string {
  return JSON.stringify(text).replace(/(?! )[\p{C}\p{Z}\ufffd]/gu, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length > 4 ? `\\U${code.padStart(8, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

async function bookOf(found: readonly FoundFile[], places: RuleBookPaths): Promise<RuleBook> {
  return new RuleBook(
    await Promise.all(found.map(async ({ origin, rules }) => ({ origin, rules: await rules }))),
    places,
  );
}

/** A rule book of just these files, treated as the user's own. */
export function readRuleBook(files: readonly string[], places: RuleBookPaths): Promise<RuleBook> {
  const cache = new FileCache();
  return bookOf(
    files.map((file) => ({ file, origin: "user", rules: cache.read(file) })),
    places,
  );
}

/** The rules files that apply in one workspace. */
export class RuleFiles {
  readonly #options: RuleFilesOptions;
  readonly #cache = new FileCache();
  #last: { found: FoundFile[]; book: Promise<RuleBook> } | undefined;

  constructor(options: RuleFilesOptions) {
    this.#options = options;
  }

  /** The rules as they are on disk now. While no file changes, it is the same book. */
  current(): Promise<RuleBook> {
    const { home, binDir, workspace, trusted } = this.#options;
    const own = userRulesFolder(home);
    const folders = trusted() ? WORKSPACE_FOLDERS.map((folder) => path.join(workspace, folder)) : [];
    const found = [
      ...this.#find(own, "user"),
      ...folders.filter((folder) => folder !== own).flatMap((folder) => this.#find(folder, "workspace")),
    ];
    const last = this.#last;
    if (last?.found.length === found.length && found.every(({ rules }, at) => rules === last.found[at]?.rules))
      return last.book;
    this.#cache.keepOnly(found.map(({ file }) => file));
    this.#last = { found, book: bookOf(found, { home, binDir, workspace }) };
    return this.#last.book;
  }

  async allowPrefix(prefix: readonly string[], { unconfined }: { unconfined: boolean }): Promise<void> {
    if (prefix.length === 0) throw invalid("A rule needs at least one word.");
    const rule = `prefix_rule(pattern=[${prefix.map(quote).join(", ")}], decision="allow")`;
    this.#append(unconfined ? UNCONFINED_FILE : DEFAULT_FILE, rule);
  }

  async allowHost(host: string, protocol: Protocol): Promise<void> {
    const name = normalHost(host);
    if (!name) throw invalid(`A rule needs one host name or address, not ${quote(host)}.`);
    this.#append(DEFAULT_FILE, `network_rule(host=${quote(name)}, protocol=${quote(protocol)}, decision="allow")`);
  }

  #find(folder: string, origin: Origin): FoundFile[] {
    try {
      const files = listRuleFiles(folder).filter((file) => !isUnconfirmed(file));
      return files.map((file) => ({
        file,
        origin: origin === "user" && path.basename(file) === UNCONFINED_FILE ? "unconfined" : origin,
        rules: this.#cache.read(file),
      }));
    } catch (error) {
      return [{ file: folder, origin, rules: this.#cache.failed(folder, error) }];
    }
  }

  /** Adds the rule with a single write in append mode, so that it cannot interleave with another window's. */
  #append(name: string, rule: string): void {
    const file = path.join(userRulesFolder(this.#options.home), name);
    let descriptor;
    try {
      mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
      descriptor = openSync(file, "a+", 0o600);
      const text = readFileSync(descriptor, "utf8");
      if (text.split(/\r?\n/).includes(rule)) return;
      const newline = text.includes("\r\n") ? "\r\n" : "\n";
      const addition = (text === "" || text.endsWith("\n") ? "" : newline) + rule + newline;
      if (Buffer.byteLength(text + addition) > MAX_FILE_BYTES)
        throw new CodeModeError("limit_exceeded", `${file} is full at 1 MiB. Move some of its rules to another file.`);
      appendFileSync(descriptor, addition);
    } catch (error) {
      cannot("add a rule to", file)(error);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}
