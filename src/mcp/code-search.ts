import { hash } from "node:crypto";
import { type Dirent, readdirSync, readFileSync } from "node:fs";
import { lstat, realpath } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { attempt, CodeModeError, parseJson } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import { entryAt } from "../os/files.ts";
import { ancestry } from "../os/paths.ts";
import { stampOf } from "../os/stamp.ts";
import { contains } from "../sandbox/boundaries.ts";
import { CODE_FILE, namesInText } from "./code-names.ts";
import { readText } from "./config-file.ts";

const MAX_FILES = 300_000;
/** A larger file is a bundle or a binary. It counts, but is not read. */
const MAX_READ_BYTES = 524_288;
/** Programs write these as they run, or they are found by name. */
const NOT_ENTERED = /^(node_modules|__pycache__|\.git|\.cache)$/;
const COMPILERS_OWN = /^(target|obj)$/;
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

export function manifestIn(folder: string): z.infer<typeof Manifest> | undefined {
  return parseJson(Manifest, attempt(() => readText(path.join(folder, "package.json"))) ?? "");
}

/** Follows names to the workspace's files and packages, and those to what they name. It notes a version of each. */
export class CodeSearch {
  readonly versions = new Map<string, string>();
  /** Of the single files, for a quick look later. */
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
    const listing = this.#listings.get(folder) ?? Promise.resolve(this.#list(folder));
    this.#listings.set(folder, listing);
    return listing;
  }

  /** What `names` may mean to a file in `folder`. One that is not relative is also looked for in `roots`. */
  async names(names: readonly string[], folder: string, roots: readonly string[]): Promise<void> {
    const searches = names.flatMap((name) => [
      ...[folder, ...(/^\.\.?\/?$/.test(name) ? [] : roots)].map((base) => this.#path(path.resolve(base, name), roots)),
      this.installed(name, folder),
    ]);
    await Promise.all(searches);
  }

  async file(place: string, roots: readonly string[]): Promise<void> {
    const file = await this.#enter("file", place);
    if (!file) return;
    const [installed] = INSTALLED.exec(file) ?? [];
    if (installed) return this.#package(installed);
    await this.names(this.#read(file), path.dirname(file), roots);
  }

  /** The npm package that `name` starts with, as a file in `folder` would find it. */
  async installed(name: string, folder: string): Promise<void> {
    const [packageName] = PACKAGE_NAME.exec(name) ?? [];
    if (!packageName) return;
    await Promise.all(this.upFrom(folder).map((each) => this.#package(path.join(each, "node_modules", packageName))));
  }

  /** One version for all that lies below `place`, or for the files whose names match `only`. */
  async tree(place: string, only?: RegExp): Promise<void> {
    const folder = await this.#enter("tree", place);
    const stamps = folder ? await this.#stampsBelow(folder, only) : [];
    if (folder && stamps.length > 0) this.versions.set(folder, digest(stamps.sort()));
  }

  #isInside(place: string): boolean {
    return this.#workspace.some((folder) => contains(folder, place));
  }

  #list(folder: string): Dirent[] {
    const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    if ((this.#listed += entries.length) <= MAX_FILES) return entries;
    const remedy = "Install it outside the workspace, or bundle it.";
    throw new CodeModeError("limit_exceeded", `Its code in the workspace is more than ${MAX_FILES} files. ${remedy}`);
  }

  /** Gives the real path, the first time, if that is in the workspace. A link's version is where it leads. */
  async #enter(role: string, place: string): Promise<string | undefined> {
    if (this.#seen.has(`${role} ${place}`)) return undefined;
    this.#seen.add(`${role} ${place}`);
    const real = await realpath(place).catch(() => undefined);
    if (real === undefined || real === place) return this.#isInside(place) ? real : undefined;
    if (this.#isInside(place)) this.versions.set(place, real);
    return this.#enter(role, real);
  }

  /** Gives the names in the file. Its version is of its bytes, so a change that is undone is none. */
  #read(file: string): string[] {
    const stats = entryAt(file);
    if (!stats?.isFile()) return [];
    const bytes = stats.size <= MAX_READ_BYTES ? attempt(() => readFileSync(file)) : undefined;
    this.stamps.set(file, stampOf(stats));
    this.versions.set(file, bytes ? hash("sha256", bytes) : stampOf(stats));
    return bytes ? namesInText(bytes.toString()) : [];
  }

  /** A file of this name with any ending of code, or a folder. */
  async #path(place: string, roots: readonly string[]): Promise<void> {
    const stemOf = (name: string): string => name.replace(CODE_FILE, "").toLowerCase();
    const [folder, stem] = [path.dirname(place), stemOf(path.basename(place))];
    if (this.#workspace.includes(place)) return this.#folder(place, roots);
    if (!this.#isInside(folder)) return this.file(place, roots);
    const searches = (await this.entriesOf(folder)).flatMap(({ name }) => {
      if (stemOf(name) !== stem) return [];
      const [match, isData] = [path.join(folder, name), path.extname(name) !== "" && !CODE_FILE.test(name)];
      const isFolderMeant = !CODE_FILE.test(place);
      return [...(isData ? [] : [this.file(match, roots)]), ...(isFolderMeant ? [this.#folder(match, roots)] : [])];
    });
    await Promise.all(searches);
  }

  async #folder(place: string, roots: readonly string[]): Promise<void> {
    const folder = await this.#enter("folder", place);
    const searches = (folder ? await this.entriesOf(folder) : []).map(async (entry) => {
      const child = path.join(entry.parentPath, entry.name);
      if (CODE_FILE.test(entry.name)) await this.file(child, roots);
      if (entry.isDirectory() && !NOT_ENTERED.test(entry.name) && !entry.name.startsWith("."))
        await this.#folder(child, roots);
    });
    await Promise.all(searches);
  }

  async #package(place: string): Promise<void> {
    const folder = await this.#enter("package", place);
    if (!folder) return;
    const manifest = manifestIn(folder);
    const needs = { ...manifest?.dependencies, ...manifest?.optionalDependencies, ...manifest?.peerDependencies };
    await Promise.all([this.tree(folder), ...Object.keys(needs).map((name) => this.installed(name, folder))]);
  }

  /** A stamp holds the ctime, which no program can set back. */
  async #stampsBelow(folder: string, only: RegExp | undefined): Promise<string[]> {
    const entries = await this.entriesOf(folder);
    const placeOf = ({ name }: Dirent): string => path.join(folder, name);
    const counts = ({ name }: Dirent): boolean => only?.test(name) ?? !NEVER_RUN.test(name);
    const isEntered = ({ name }: Dirent): boolean => !NOT_ENTERED.test(name) && !(only && COMPILERS_OWN.test(name));
    const files = entries.filter((entry) => !entry.isDirectory() && counts(entry)).map(placeOf);
    const folders = entries.filter((entry) => entry.isDirectory() && isEntered(entry)).map(placeOf);
    const stamps = await Promise.all([
      Promise.all(files.map(async (file) => `${file} ${stampOf(await lstat(file).catch(() => undefined))}`)),
      ...folders.map((each) => this.#stampsBelow(each, only)),
    ]);
    return stamps.flat();
  }
}
