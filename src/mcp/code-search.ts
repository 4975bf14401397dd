import type { Dirent } from "node:fs";
import { lstat, readdir, readFile, realpath, stat } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { CodeModeError, parseJson } from "../base/errors.ts";
import { digest, sha256 } from "../os/digest.ts";
import { ancestry } from "../os/paths.ts";
import { stampOf } from "../os/stamp.ts";
import { contains } from "../sandbox/boundaries.ts";
import { openFiles } from "../tools/limits.ts";
import { CODE_FILE, namesInText } from "./code-names.ts";

const MAX_FILES = 300_000;
/** A larger file is a bundle or a binary. Its stamp is its version, and it is not read. */
const MAX_READ_BYTES = 524_288;
const MAX_MANIFEST_BYTES = 1_048_576;
/** Folders that a walk skips: programs write in them as they run, and packages are looked up by name. */
const NOT_ENTERED = /^(node_modules|__pycache__|\.git|\.cache)$/;
const BUILD_OUTPUT = /^(target|obj)$/;
const NEVER_RUN = /\.(map|md|d\.[cm]?ts|pyi)$/;
const INSTALLED = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^.@\\/][^\\/]*/;
const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w.-]*/;

const Table = z.record(z.string(), z.string()).catch({});
const Manifest = z.object({
  name: z.string().catch(""),
  bin: z.union([z.string(), Table]),
  scripts: Table,
  dependencies: Table,
  optionalDependencies: Table,
  peerDependencies: Table,
});
export type Manifest = z.infer<typeof Manifest>;

/** Limited, because a file that failed to open for lack of descriptors would hide the code that it imports. */
function readIfPossible(file: string): Promise<Buffer | undefined> {
  return openFiles.run(() => readFile(file).catch(() => undefined), new AbortController().signal);
}

export async function manifestIn(folder: string): Promise<Manifest | undefined> {
  const file = path.join(folder, "package.json");
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_MANIFEST_BYTES) return undefined;
  return parseJson(Manifest, new TextDecoder().decode(await readIfPossible(file)));
}

/** Follows imports through the workspace's files and packages, and records a version of each. */
export class CodeSearch {
  readonly versions = new Map<string, string>();
  /** The stamp of each file that was read, so that a later check needs no new search. */
  readonly stamps = new Map<string, string>();
  readonly #workspace: readonly string[];
  readonly #seen = new Set<string>();
  readonly #listings = new Map<string, Promise<Dirent[]>>();
  #listed = 0;

  constructor(workspace: readonly string[]) {
    this.#workspace = workspace;
  }

  /** `folder` and the folders above it, as far as they are in the workspace. */
  upFrom(folder: string): string[] {
    return ancestry(folder).filter((each) => this.#isInside(each));
  }

  entriesOf(folder: string): Promise<Dirent[]> {
    const listing = this.#listings.get(folder) ?? this.#list(folder);
    this.#listings.set(folder, listing);
    return listing;
  }

  /** Visits all that `names` may mean to a file in `folder`. A name is also looked up in `roots`. */
  async visitNames(names: readonly string[], folder: string, roots: readonly string[]): Promise<void> {
    const searches = names.flatMap((name) => {
      const places = [folder, ...(/^\.\.?\/?$/.test(name) ? [] : roots)].map((base) => path.resolve(base, name));
      return [...places.map((place) => this.#visitImport(place, roots)), this.visitInstalled(name, folder)];
    });
    await Promise.all(searches);
  }

  async visitFile(place: string, roots: readonly string[]): Promise<void> {
    const file = await this.#enter("file", place);
    if (!file) return;
    const [installed] = INSTALLED.exec(file) ?? [];
    if (installed) return this.#visitPackage(installed);
    await this.visitNames(await this.#read(file), path.dirname(file), roots);
  }

  /** Visits the npm package that `name` starts with, as a file in `folder` would resolve it. */
  async visitInstalled(name: string, folder: string): Promise<void> {
    const [packageName] = PACKAGE_NAME.exec(name) ?? [];
    if (!packageName) return;
    const places = this.upFrom(folder).map((each) => path.join(each, "node_modules", packageName));
    await Promise.all(places.map((place) => this.#visitPackage(place)));
  }

  /** Records one version for all files below `place`, or for those whose names match `only`. */
  async visitTree(place: string, only?: RegExp): Promise<void> {
    const folder = await this.#enter("tree", place);
    const stamps = folder ? await this.#stampsBelow(folder, only) : [];
    if (folder && stamps.length > 0) this.versions.set(folder, digest(stamps.sort()));
  }

  #isInside(place: string): boolean {
    return this.#workspace.some((folder) => contains(folder, place));
  }

  async #list(folder: string): Promise<Dirent[]> {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    if ((this.#listed += entries.length) <= MAX_FILES) return entries;
    const remedy = "Install it outside the workspace, or bundle it.";
    throw new CodeModeError("limit_exceeded", `Its code in the workspace is more than ${MAX_FILES} files. ${remedy}`);
  }

  /** Gives the real path if it is in the workspace and not yet visited in this role. A link's version is its target. */
  async #enter(role: string, place: string): Promise<string | undefined> {
    if (this.#seen.has(`${role} ${place}`)) return undefined;
    this.#seen.add(`${role} ${place}`);
    const real = await realpath(place).catch(() => undefined);
    if (real === undefined || real === place) return this.#isInside(place) ? real : undefined;
    if (this.#isInside(place)) this.versions.set(place, real);
    return this.#enter(role, real);
  }

  /** Gives the names that the file mentions. Its version is a hash of its bytes, so undoing a change restores it. */
  async #read(file: string): Promise<string[]> {
    const stats = await lstat(file).catch(() => undefined);
    if (!stats?.isFile()) return [];
    const bytes = stats.size <= MAX_READ_BYTES ? await readIfPossible(file) : undefined;
    this.stamps.set(file, stampOf(stats));
    this.versions.set(file, bytes ? sha256(bytes) : stampOf(stats));
    return bytes ? namesInText(bytes.toString()) : [];
  }

  /** Visits what an import of `place` may load: a folder, or a file of that name with any code extension. */
  async #visitImport(place: string, roots: readonly string[]): Promise<void> {
    const stemOf = (name: string): string => name.replace(CODE_FILE, "").toLowerCase();
    const [folder, stem] = [path.dirname(place), stemOf(path.basename(place))];
    if (this.#workspace.includes(place)) return this.#visitFolder(place, roots);
    if (!this.#isInside(folder)) return this.visitFile(place, roots);
    const matches = (await this.entriesOf(folder)).filter(({ name }) => stemOf(name) === stem);
    const searches = matches.map(async ({ name }) => {
      if (path.extname(name) === "" || CODE_FILE.test(name)) await this.visitFile(path.join(folder, name), roots);
      if (!CODE_FILE.test(place)) await this.#visitFolder(path.join(folder, name), roots);
    });
    await Promise.all(searches);
  }

  async #visitFolder(place: string, roots: readonly string[]): Promise<void> {
    const folder = await this.#enter("folder", place);
    const searches = (folder ? await this.entriesOf(folder) : []).map(async (entry) => {
      const child = path.join(entry.parentPath, entry.name);
      if (CODE_FILE.test(entry.name)) await this.visitFile(child, roots);
      if (entry.isDirectory() && !NOT_ENTERED.test(entry.name) && !entry.name.startsWith("."))
        await this.#visitFolder(child, roots);
    });
    await Promise.all(searches);
  }

  async #visitPackage(place: string): Promise<void> {
    const folder = await this.#enter("package", place);
    if (!folder) return;
    const manifest = await manifestIn(folder);
    const needs = { ...manifest?.dependencies, ...manifest?.optionalDependencies, ...manifest?.peerDependencies };
    await Promise.all([this.visitTree(folder), ...Object.keys(needs).map((name) => this.visitInstalled(name, folder))]);
  }

  /** Stamps are enough here: they include the ctime, which no program can set back. */
  async #stampsBelow(folder: string, only: RegExp | undefined): Promise<string[]> {
    const entries = await this.entriesOf(folder);
    const placeOf = ({ name }: Dirent): string => path.join(folder, name);
    const counts = ({ name }: Dirent): boolean => only?.test(name) ?? !NEVER_RUN.test(name);
    const isEntered = ({ name }: Dirent): boolean => !NOT_ENTERED.test(name) && !(only && BUILD_OUTPUT.test(name));
    const files = entries.filter((entry) => !entry.isDirectory() && counts(entry)).map(placeOf);
    const folders = entries.filter((entry) => entry.isDirectory() && isEntered(entry)).map(placeOf);
    const stamps = await Promise.all([
      Promise.all(files.map(async (file) => `${file} ${stampOf(await lstat(file).catch(() => undefined))}`)),
      ...folders.map((each) => this.#stampsBelow(each, only)),
    ]);
    return stamps.flat();
  }
}
