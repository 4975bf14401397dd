import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { attempt } from "../../base/errors.ts";
import { getOrInsert } from "../../base/maps.ts";
import { Mask } from "../../base/mask.ts";
import { Mutex } from "../../base/mutex.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import { entriesOf } from "../../os/files.ts";
import { contains, namesBelow } from "../../os/paths.ts";
import { stampOf } from "../../os/stamp.ts";
import { isFolder } from "../../os/workspace-folder.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Action } from "../../protocol/app/approvals.ts";
import type { ActionOf } from "../../tools/planned-call.ts";
import { inSingleQuotes } from "../../tools/shell/script.ts";
import { MAY_HOLD_SECRETS, readerOf, type SecretReader } from "./files.ts";
import { type FileIndex, SecretFileFinder } from "./finder.ts";
import { FolderSearch } from "./folder-search.ts";
import { secretFilesNamed } from "./mentions.ts";
import { piecesOf } from "./pieces.ts";
import { looksRandom } from "./randomness.ts";
import { TOKEN_SHAPES } from "./tokens.ts";
import { type Secret, secretsInVariable } from "./values.ts";

/** A command's output cannot wait, so a file of up to this size that has changed under it is parsed at once. */
const MAX_FILE_BYTES = 1_048_576;
/** Terraform's state is the one secret file that grows larger. */
const MAX_STATE_BYTES = 16 * MAX_FILE_BYTES;
/** A cell can make thousands of reads, so those look at the known files again only this often. */
const REREAD_EVERY_MS = 20;
/** Up to this many files are looked at for every command. Each one more adds a millisecond's pause between looks. */
const FEW_FILES = 100;
const MAX_BUSY_MS = 10;
const TOKEN = /^(?!.*\.\.)\w[\w+/=.-]*$/;
/** This holds no command of its own, and names nothing in another folder. */
const PLAIN_WORD = /^(?![-.~])[^\s;&|<>()`$/]+$/;

/** The values in a workspace's secret files, and the environment's credentials. One that has been seen stays hidden. */
export class Secrets {
  readonly mask = new Mask(TOKEN_SHAPES);
  readonly #roots: () => readonly string[];
  readonly #finder: SecretFileFinder;
  /** What has been found in folders outside the workspace, and not yet read. */
  readonly #foundOutside: string[] = [];
  readonly #outside = new FolderSearch(MAY_HOLD_SECRETS, (file) => this.#foundOutside.push(file));
  readonly #refreshes = new Mutex();
  /** The secret files that exist, each with the stamp that it had when it was read. */
  readonly #files = new Map<string, string>();
  readonly #rootStamps = new Map<string, string>();
  readonly #variables = new Map<string, string>();
  /** Each takes the secrets from one piece of a file that has been read. */
  readonly #unparsed: Record<"urgent" | "large", (() => void)[]> = { urgent: [], large: [] };
  /** Until then, no file can be the agent's work. */
  #hasActed = false;
  #firstRefresh: Promise<void> | undefined;
  #rereadAt = -Infinity;

  constructor(roots: () => readonly string[], index: FileIndex) {
    this.#roots = roots;
    this.#finder = new SecretFileFinder(roots, index);
  }

  /** Makes `mask` ready for what `action` could bring to light, or with none for other text, such as a stored value. */
  async prepare(action?: Action): Promise<void> {
    const showsOnlyNamed = !action || action.kind === "write" || (action.kind === "read" && !isFolder(action.path));
    const isForCommand = action?.kind === "command";
    const refresh =
      showsOnlyNamed && this.#firstRefresh
        ? this.#firstRefresh
        : this.#refreshes.share(isForCommand ? "command" : "other", () => this.#refresh(isForCommand));
    this.#firstRefresh ??= refresh;
    await refresh;
    for (const file of filesNamedBy(action)) this.#read(file);
    this.#reread(showsOnlyNamed ? REREAD_EVERY_MS : 0);
    await inSlices(this.#takeUnparsed(), (parse) => parse());
    this.#hasActed ||= !!action && action.kind !== "read";
  }

  /** Makes `mask` ready for a call that has been let read these paths. Files that stay closed are left alone. */
  async prepareForOutside(paths: readonly string[], isClosed: (file: string) => boolean): Promise<void> {
    const outside = paths.filter((path) => !this.#roots().some((root) => contains(root, path)));
    if (outside.length === 0) return;
    const { folders = [], files = [] } = Object.groupBy(outside, (path) => (isFolder(path) ? "folders" : "files"));
    await this.#refreshes.run(async () => {
      if (folders.length > 0) await this.#outside.update(folders);
      const found = this.#foundOutside.splice(0).filter((file) => !this.#files.has(file) && !isClosed(file));
      await inSlices([...files, ...found], (file) => this.#read(file));
    });
    await inSlices(this.#takeUnparsed(), (parse) => parse());
  }

  /**
   * Makes `mask` ready for a command's output. The command itself may have just written the file that it prints. A file
   * that it cannot read is left alone, or it could tell from the mask whether it has guessed a password in it.
   */
  prepareForOutput({ command, cwd }: ActionOf<"command">, output: string, canRead: (file: string) => boolean): void {
    for (const file of secretFilesNamed(command, cwd, output))
      if (!this.#files.has(file) && canRead(file)) this.#read(file);
    this.#reread(0);
    for (const parse of this.#unparsed.urgent.splice(0)) parse();
  }

  /** Takes the secrets from text that `file` has or will have, if it is a file that holds any. */
  learn(file: string, text: () => string | undefined): void {
    const reader = this.#readerOf(file);
    if (reader) this.#hide(reader(text() ?? ""), "file");
  }

  learnValues(values: NodeJS.ReadOnlyDict<string>): void {
    for (const [name, value = ""] of Object.entries(values)) {
      if (this.#variables.get(name) !== value) this.#hide(secretsInVariable(name, value), "user");
      this.#variables.set(name, value);
    }
  }

  async #refresh(isForCommand: boolean): Promise<void> {
    await inSlices(await this.#finder.find(isForCommand), (file) => {
      if (!this.#files.has(file)) this.#read(file);
    });
  }

  /** Several callers may share the work. Each ends only when all of it is done. */
  *#takeUnparsed(): Generator<() => void> {
    for (let parse; (parse = this.#unparsed.urgent.shift() ?? this.#unparsed.large.shift());) yield parse;
  }

  /** Looks at the workspace's top and the files already found, which costs a system call for each. */
  #reread(pauseMs: number): void {
    if (performance.now() - this.#rereadAt < Math.max(pauseMs, this.#files.size - FEW_FILES)) return;
    this.#rereadAt = performance.now();
    for (const file of this.#files.keys()) this.#read(file);
    for (const root of this.#roots()) {
      const stamp = stampOf(attempt(() => statSync(root)));
      if (stamp === this.#rootStamps.get(root)) continue;
      this.#rootStamps.set(root, stamp);
      for (const name of [...entriesOf(root), join(".git", "config")]) this.#read(join(root, name));
    }
  }

  #read(file: string): void {
    if (!this.#files.has(file) && !this.#readerOf(file)) return;
    const stats = attempt(() => statSync(file, { throwIfNoEntry: false }));
    const maxBytes = basename(file).includes(".tfstate") ? MAX_STATE_BYTES : MAX_FILE_BYTES;
    if (!stats?.isFile() || stats.size > maxBytes) return void this.#files.delete(file);
    if (stampOf(stats) === this.#files.get(file)) return;
    this.#files.set(file, stampOf(stats));
    // A file that we cannot read cannot be printed by our commands either.
    const bytes = attempt(() => readFileSync(file));
    const encoding = bytes && utf16EncodingOf(bytes);
    for (const piece of piecesOf(new TextDecoder(encoding).decode(bytes))) {
      this.#unparsed[stats.size > MAX_FILE_BYTES ? "large" : "urgent"].push(() => {
        const secrets = this.#readerOf(file)?.(piece) ?? [];
        this.#hide(secrets, "file");
        if (encoding) this.#hide(secrets.map(withNuls), "file");
      });
    }
  }

  #readerOf(file: string): SecretReader | undefined {
    const below = this.#roots().map((root) => namesBelow(root, file));
    return readerOf((below.find(Boolean) ?? [basename(dirname(file)), basename(file)]).join("/"));
  }

  /** The agent can write any text to a file, so a question hides only those values that can say little or nothing. */
  #hide(secrets: readonly Secret[], from: "file" | "user"): void {
    for (const { name, secret, prefix } of secrets) {
      const isOpaque = (TOKEN.test(secret) && looksRandom(secret)) || (!this.#hasActed && PLAIN_WORD.test(secret));
      const isLegible = from === "file" && !isOpaque;
      this.mask.add(name, secret, prefix, isLegible);
      // As it is shown in a command's `env`.
      this.mask.add(name, inSingleQuotes(secret), prefix, isLegible);
    }
  }
}

/** Lets other work run in between. */
async function inSlices<Item>(items: Iterable<Item>, job: (item: Item) => void): Promise<void> {
  let restedAt = performance.now();
  for (const item of items) {
    job(item);
    if (performance.now() - restedAt < MAX_BUSY_MS) continue;
    await setImmediate();
    restedAt = performance.now();
  }
}

/** As `cat` prints UTF-16. */
function withNuls({ name, secret, prefix = "" }: Secret): Secret {
  return { name, secret: secret.replace(/(?<=.)(?=.)/g, "\0"), prefix: prefix.replace(/./g, "$&\0") };
}

const shared = new WeakMap<WorkspaceScope, Secrets>();

/** The threads of a workspace share its secrets, so that its files are found and read once. */
export function secretsOf(workspace: WorkspaceScope, index: FileIndex): Secrets {
  // Commands can read all of a repository that the workspace is only a part of.
  const roots = (): string[] => [
    ...new Set([workspace.folder, ...workspace.otherRoots(), ...workspace.files.repository()]),
  ];
  const secrets = getOrInsert(shared, workspace, () => new Secrets(roots, index));
  secrets.learnValues(process.env);
  return secrets;
}

/** A file that a call names counts wherever it lies. */
export function filesNamedBy(action: Action | undefined): readonly string[] {
  return action?.kind === "write" ? action.paths : action?.kind === "read" ? [action.path] : [];
}
