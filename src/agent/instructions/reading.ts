import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { attempt, messageOf } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import { cannot } from "../../os/file-errors.ts";
import { displayPath, realPath, resolvePath } from "../../os/paths.ts";
import { FilePolicy } from "../../policy/file-policy.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { type Boundaries, contains, isEnvFile, namesBelow } from "../../sandbox/boundaries.ts";
import { readBytes } from "../../tools/files/read-file.ts";
import { type Parsed, parseInstructions } from "./markdown.ts";

const MAX_FILE_BYTES = 1_048_576;
const MAX_IMPORT_HOPS = 5;
const MAX_IMPORTS = 100;
/** What a link or an import may lead to. Anything else may hold a secret that nothing here would recognise. */
const DOCUMENT = /\.(md|mdx|mdc|markdown|txt|rst|adoc)$|^(readme|contributing|package\.json|\.\w+rules)$/i;

export interface InstructionFile extends Parsed {
  /** As the person and the model know it. */
  label: string;
  real: string;
}

/** Who wrote a file. What a repository's file leads to has to stay in the project. */
export type Author = "user" | "repository";

/** Reads instruction files for one survey, each at most once, and refuses those that may hold secrets. */
export class InstructionReader {
  readonly #boundaries: Boundaries;
  readonly #roots: readonly string[];
  readonly #policy: FilePolicy;
  readonly #signal: AbortSignal;
  readonly #files = new Map<string, Parsed>();
  /** By real path. */
  readonly #refusals = new Map<string, string>();

  constructor({ boundaries, files }: WorkspaceScope, roots: readonly string[], signal: AbortSignal) {
    this.#boundaries = boundaries;
    this.#roots = roots;
    this.#policy = files;
    this.#signal = signal;
  }

  /** A sentence for each file that was not read by any path. */
  get problems(): string[] {
    return [...this.#refusals].filter(([real]) => !this.#files.has(real)).map(([, why]) => why);
  }

  labelOf(path: string, author: Author): string {
    const below = namesBelow(homedir(), path);
    return author === "repository"
      ? displayPath(this.#boundaries.workspace, path)
      : below
        ? `~/${below.join("/")}`
        : path;
  }

  async file(path: string, author: Author, imported = false): Promise<InstructionFile | undefined> {
    const label = this.labelOf(path, author);
    const real = realPath(path);
    const stats = await stat(real).catch(() => undefined);
    // Most of what follows an @ is a person or a package.
    if (!stats?.isFile()) return undefined;
    try {
      const refusal = this.#refusal(real, author, imported || real !== path);
      const why = refusal ?? (stats.size > MAX_FILE_BYTES ? "it is over the limit of 1 MiB" : undefined);
      if (why) this.#refusals.set(real, `${label} was not read: ${why}.`);
      return why ? undefined : { ...(await this.#parse(real, label)), label, real };
    } catch (error) {
      this.#signal.throwIfAborted();
      this.#refusals.set(real, messageOf(error));
      return undefined;
    }
  }

  /** `file`, then all that it imports. */
  async withImports(file: InstructionFile, author: Author): Promise<InstructionFile[]> {
    const found = new Map([[file.real, file]]);
    let [level, left] = [[file], MAX_IMPORTS];
    for (let hop = 0; hop < MAX_IMPORT_HOPS; hop++) {
      const wanted = level.flatMap(({ real, imports }) =>
        [...new Set(imports)].map((name) => [dirname(real), name] as const),
      );
      level = [];
      for (const [folder, name] of wanted.filter(() => left-- > 0)) {
        const path = attempt(() => resolvePath(folder, name));
        const next = path === undefined || found.has(path) ? undefined : await this.file(path, author, true);
        if (!next) continue;
        found.set(next.real, next);
        level.push(next);
      }
    }
    return [...found.values()];
  }

  #refusal(real: string, author: Author, indirect: boolean): string | undefined {
    const isOwn = author === "user" && contains(this.#boundaries.home, real);
    if (indirect && author === "repository" && !this.#roots.some((root) => contains(root, real)))
      return "it is outside the workspace and its repository";
    if (isEnvFile(real) || /[\\/]\.git[\\/]/i.test(real) || (!isOwn && this.#policy.isPrivate(real)))
      return "it may hold secrets";
    return indirect && !DOCUMENT.test(basename(real)) ? "only documents are linked to or imported" : undefined;
  }

  async #parse(real: string, label: string): Promise<Parsed> {
    const known = this.#files.get(real);
    if (known) return known;
    const bytes = await readBytes(real, label, this.#signal).catch(cannot("read", label));
    const text = new TextDecoder(utf16EncodingOf(bytes)).decode(bytes);
    if (text.includes("\0")) throw new Error(`${label} was not read: it is not text. Save it as UTF-8.`);
    const parsed = parseInstructions(text);
    this.#files.set(real, parsed);
    return parsed;
  }
}
