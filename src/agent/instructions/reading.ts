import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { attempt, messageOf } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import { cannot } from "../../os/file-errors.ts";
import { contains, displayPath, namesBelow, realPath, resolvePath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Customisation } from "../../protocol/app/customisations.ts";
import { isEnvFile } from "../../sandbox/boundaries.ts";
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

/** A file's path as the person and the model know it. */
export function labelOf(workspace: string, path: string, author: Author): string {
  if (author === "repository") return displayPath(workspace, path);
  const below = namesBelow(homedir(), path);
  return below ? `~/${below.join("/")}` : path;
}

/** Why a file's text may not be given to the model, if it may not. An `indirect` one was linked to or imported. */
export function refusalOf(
  { boundaries, files }: WorkspaceScope,
  roots: readonly string[],
  { real, size, author, indirect }: { real: string; size: number; author: Author; indirect: boolean },
  documents = DOCUMENT,
): string | undefined {
  const isOwn = author === "user" && contains(boundaries.home, real);
  if (indirect && author === "repository" && !roots.some((root) => contains(root, real)))
    return "it is outside the workspace and its repository";
  if (isEnvFile(real) || /[\\/]\.git[\\/]/i.test(real) || (!isOwn && files.isPrivate(real)))
    return "it may hold secrets";
  if (indirect && !documents.test(basename(real))) return "only documents are linked to or imported";
  return size > MAX_FILE_BYTES ? "it is over the limit of 1 MiB" : undefined;
}

/** Undefined for a file that is not text. */
export async function readText(real: string, label: string, signal: AbortSignal): Promise<string | undefined> {
  const bytes = await readBytes(real, label, signal).catch(cannot("read", label));
  const text = new TextDecoder(utf16EncodingOf(bytes)).decode(bytes);
  return text.includes("\0") ? undefined : text;
}

/** Reads instruction files for one survey, each at most once, and refuses those that may hold secrets. */
export class InstructionReader {
  readonly #workspace: WorkspaceScope;
  readonly #roots: readonly string[];
  readonly #signal: AbortSignal;
  readonly #files = new Map<string, Parsed>();
  /** By real path. */
  readonly #refusals = new Map<string, string>();
  readonly #labels = new Map<string, string>();

  constructor(workspace: WorkspaceScope, roots: readonly string[], signal: AbortSignal) {
    this.#workspace = workspace;
    this.#roots = roots;
    this.#signal = signal;
  }

  /** A sentence for each file that was not read by any path. */
  get problems(): string[] {
    return [...this.#refusals].filter(([real]) => !this.#files.has(real)).map(([, why]) => why);
  }

  /** Each file that was read or refused. */
  get report(): Customisation[] {
    return Array.from(this.#labels, ([source, name]) => {
      const file = this.#files.get(source);
      const detail = file ? file.description : (this.#refusals.get(source) ?? "");
      return { kind: "instructions", name, source, state: file ? "loaded" : "failed", detail };
    });
  }

  async file(path: string, author: Author, imported = false): Promise<InstructionFile | undefined> {
    const label = labelOf(this.#workspace.folder, path, author);
    const real = realPath(path);
    const stats = await stat(real).catch(() => undefined);
    // Most of what follows an @ is a person or a package.
    if (!stats?.isFile()) return undefined;
    this.#labels.set(real, label);
    try {
      const indirect = imported || real !== path;
      const why = refusalOf(this.#workspace, this.#roots, { real, size: stats.size, author, indirect });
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

  async #parse(real: string, label: string): Promise<Parsed> {
    const known = this.#files.get(real);
    if (known) return known;
    const text = await readText(real, label, this.#signal);
    if (text === undefined) throw new Error(`${label} was not read: it is not text. Save it as UTF-8.`);
    const parsed = await parseInstructions(text);
    this.#files.set(real, parsed);
    return parsed;
  }
}
