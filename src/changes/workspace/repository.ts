import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { sha256 } from "../../os/digest.ts";
import { entryAt, readSmallFile } from "../../os/files.ts";
import { systemProgram } from "../../os/processes/programs.ts";
import { stampOf } from "../../os/stamp.ts";
import { inGitForWindows, IS_WINDOWS } from "../../os/windows.ts";
import { type GitSetting, pathsIn, readConfiguration, readUserConfiguration } from "../../sandbox/git-config.ts";
import { type Checkout, commitOf, findCheckout } from "../checkout.ts";
import { stampFrom } from "./reading.ts";

/** The attributes of a file that no filter or encoding makes different from its object, and no line ends either. */
const UNFILTERED = "!filter !ident !working-tree-encoding";
const UNCONVERTED = "!text !eol !crlf";

/** Git knows this object without storing it. */
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** A regular file in the output of `git ls-files --stage --debug -z`. */
const INDEX_ENTRY =
  /^100\d{3} ([\da-f]{40}) 0\t([^\0]+)\0 +ctime: (\d+):(\d+)\n +mtime: (\d+):(\d+)\n +dev: \d+\tino: (\d+)\n.*\n +size: (\d+)/gm;

/** A file whose content git holds, if the file still has this stamp. */
export interface Tracked {
  oid: string;
  /** Empty if git cannot vouch for the file by its times, or if its object has another size. */
  stamp: string;
}

/** Never one from `PATH`, where a command may have put a program of that name. */
function gitProgram(): string | undefined {
  return IS_WINDOWS ? inGitForWindows("cmd/git.exe") : systemProgram("git");
}

/** The settings that decide whether a file counts as changed. None of them names a program. */
const COMPARING = /^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode)$/;

function settingsOf(common: string): GitSetting[] {
  return [...readUserConfiguration().settings, ...readConfiguration([join(common, "config")]).settings];
}

/** The configuration without which git cannot read this repository's index. */
function formatOf({ common }: Checkout): string {
  const { settings } = readConfiguration([join(common, "config")]);
  const isSha256 = settings.some(({ key, value }) => key === "extensions.objectformat" && value === "sha256");
  return isSha256 ? "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" : "";
}

const millisecondsOf = (seconds = "", nanoseconds = ""): number => Number(seconds) * 1e3 + Number(nanoseconds) / 1e6;

/**
 * Reads the index and the objects of the repository around one of the workspace's roots. Git runs with an empty git
 * folder of ours, so it obeys none of the person's configuration and writes nothing of theirs. If it cannot run, the
 * repository counts as empty, and every file is copied.
 */
export class Repository {
  readonly root: string;
  readonly checkout: Checkout | undefined;
  readonly #ownFolder: string;
  readonly #gitFolder: string;
  readonly #nested = new Map<string, Repository>();
  #folders: { stamp: string; all: Promise<Set<string>> } | undefined;

  /** `ownFolder` is where our git folder goes. */
  constructor(root: string, ownFolder: string) {
    this.root = root;
    this.checkout = findCheckout(root);
    this.#ownFolder = ownFolder;
    this.#gitFolder = join(ownFolder, "git", sha256(root).slice(0, 16));
  }

  get top(): string {
    return this.checkout?.top ?? this.root;
  }

  /** The repository that decides what is tracked in a folder beneath the root: a nested one, a submodule, or this. */
  nearest(folder: string): Repository {
    const checkout = findCheckout(folder);
    if (!checkout || checkout.top.length <= this.root.length) return this;
    const known = this.#nested.get(checkout.top);
    const nested = known?.checkout?.own === checkout.own ? known : new Repository(checkout.top, this.#ownFolder);
    this.#nested.set(checkout.top, nested);
    return nested;
  }

  /** Changes whenever git's index does. */
  get indexStamp(): string {
    return stampOf(this.checkout && entryAt(join(this.checkout.own, "index")));
  }

  /** Whether git tracks a file in this folder, at any depth. */
  async tracksIn(folder: string): Promise<boolean> {
    const stamp = this.indexStamp;
    if (this.#folders?.stamp !== stamp) this.#folders = { stamp, all: this.#trackedFolders() };
    return (await this.#folders.all).has(folder);
  }

  /** The objects that the index names, which git's garbage collection therefore keeps. */
  async stagedOids(): Promise<Set<string>> {
    const listing = await this.#git(["ls-files", "--stage", "-z"]);
    return new Set(listing.toString().match(/(?<= )[\da-f]{40}(?= 0\t)/g));
  }

  /** The files that are staged neither as HEAD nor as the work tree has them. Rejects if git cannot tell. */
  async onlyStaged(): Promise<string[]> {
    const head = (this.checkout && commitOf(this.checkout)) || EMPTY_TREE;
    if (!/^[\da-f]{40}$/.test(head)) throw new Error("HEAD names no commit that we can read.");
    const list = async (args: string[]): Promise<string[]> =>
      (await this.#run(args, "")).toString().split("\0").slice(0, -1);
    const staged = new Set(
      await list(["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", head]),
    );
    const modified = staged.size > 0 ? await list(["ls-files", "--modified", "-z"]) : [];
    return modified.filter((name) => staged.has(name)).map((name) => join(this.root, name));
  }

  /** By path. */
  async tracked(): Promise<Map<string, Tracked>> {
    const tracked = new Map<string, Tracked>();
    if (!this.checkout) return tracked;
    const indexMs = entryAt(join(this.checkout.own, "index"))?.mtimeMs ?? 0;
    const { flags, convertsAll } = this.#conversions(this.checkout);
    const [listing, plain] = await Promise.all([
      this.#git([...flags, "ls-files", "--stage", "--debug", "-z", "--", `:(attr:${UNFILTERED})`]),
      convertsAll ? "" : this.#git([...flags, "ls-files", "-z", "--", `:(attr:${UNCONVERTED})`]),
    ]);
    const unconverted = new Set(plain.toString().split("\0"));
    const doubts: { file: Tracked; size: string | undefined }[] = [];
    for (const [, oid = "", name = "", ...numbers] of listing.toString().matchAll(INDEX_ENTRY)) {
      const [changedMs, modifiedMs] = [millisecondsOf(numbers[0], numbers[1]), millisecondsOf(numbers[2], numbers[3])];
      const [inode, size] = numbers.slice(4);
      // A file as new as the index may have changed unnoticed.
      const file = {
        oid,
        stamp: modifiedMs < indexMs ? stampFrom(Number(inode), Number(size), modifiedMs, changedMs) : "",
      };
      tracked.set(join(this.root, name), file);
      if (!unconverted.has(name)) doubts.push({ file, size });
    }
    if (doubts.length === 0) return tracked;
    // Converting line ends changes the size, and most files that git may convert need no conversion.
    const oids = doubts.map(({ file }) => `${file.oid}\n`).join("");
    const sizes = await this.#git(["cat-file", "--buffer", "--batch-check=%(objectsize)"], oids);
    const lines = sizes.toString().split("\n");
    for (const [at, { file, size }] of doubts.entries()) if (lines[at] !== size) file.stamp = "";
    return tracked;
  }

  /** By oid. An object that is gone is left out. */
  async contents(oids: readonly string[]): Promise<Map<string, Buffer>> {
    const output = await this.#git(["cat-file", "--buffer", "--batch"], oids.map((oid) => `${oid}\n`).join(""));
    const contents = new Map<string, Buffer>();
    for (let at = 0, start; (start = output.indexOf("\n", at) + 1) > 0;) {
      const [oid = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
      at = type === "missing" ? start : start + Number(size) + 1;
      if (type === "blob") contents.set(oid, output.subarray(start, at - 1));
    }
    return contents;
  }

  /** Whether anything is staged, changed or untracked. Rejects if git cannot say. */
  async isDirty(signal: AbortSignal): Promise<boolean> {
    if (!this.checkout) return false;
    const { top, common } = this.checkout;
    this.#write("info/exclude", readSmallFile(join(common, "info/exclude")));
    const settings = settingsOf(common);
    const options = [
      ...this.#conversions(this.checkout).flags,
      ...settings.flatMap(({ key, value }) => (COMPARING.test(key) ? ["-c", `${key}=${value || "true"}`] : [])),
      ...pathsIn(settings, ["core.excludesfile"], top).flatMap((file) => ["-c", `core.excludesFile=${file}`]),
    ];
    const commit = commitOf(this.checkout);
    if (!/^[\da-f]*$/.test(commit)) throw new Error("HEAD is not in a form that we read.");
    const staged = commit ? ["diff-index", "--cached", "--name-only", commit] : ["ls-files"];
    const unstaged = [
      "ls-files",
      "--modified",
      "--others",
      "--exclude-standard",
      "--directory",
      "--no-empty-directory",
    ];
    for (const args of [staged, unstaged])
      if ((await this.#run([...options, ...args], "", signal)).length > 0) return true;
    return false;
  }

  async #trackedFolders(): Promise<Set<string>> {
    const folders = new Set([this.root]);
    for (const name of (await this.#git(["ls-files", "-z"])).toString().split("\0").slice(0, -1))
      for (let at = dirname(join(this.root, name)); !folders.has(at); at = dirname(at)) folders.add(at);
    return folders;
  }

  /** What the person's git takes from outside the work tree. The flags show our git the same attributes. */
  #conversions({ top, common }: Checkout): { flags: string[]; convertsAll: boolean } {
    this.#write("info/attributes", readSmallFile(join(common, "info/attributes")));
    const settings = settingsOf(common);
    return {
      flags: pathsIn(settings, ["core.attributesfile"], top).flatMap((file) => ["-c", `core.attributesFile=${file}`]),
      convertsAll: settings.some(({ key, value }) => key === "core.autocrlf" && value !== "false"),
    };
  }

  #write(name: string, text: string): void {
    // A git that is just starting must not find the file empty for a moment.
    if (readSmallFile(join(this.#gitFolder, name)) === text) return;
    mkdirSync(dirname(join(this.#gitFolder, name)), { recursive: true, mode: 0o700 });
    writeFileSync(join(this.#gitFolder, name), text, { mode: 0o600 });
  }

  #git(args: string[], input = ""): Promise<Buffer> {
    return this.#run(args, input).catch(() => Buffer.alloc(0));
  }

  #run(args: string[], input: string, signal?: AbortSignal): Promise<Buffer> {
    const program = gitProgram();
    if (!program || !this.checkout) return Promise.reject(new Error("There is no git, or no repository."));
    mkdirSync(join(this.#gitFolder, "refs"), { recursive: true, mode: 0o700 });
    this.#write("HEAD", "ref: refs/heads/none\n");
    this.#write("config", formatOf(this.checkout));
    const env = {
      HOME: homedir(),
      XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME,
      // Git for Windows takes this name too, and stops at Windows' own.
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_DIR: this.#gitFolder,
      GIT_WORK_TREE: this.checkout.top,
      GIT_INDEX_FILE: join(this.checkout.own, "index"),
      GIT_OBJECT_DIRECTORY: join(this.checkout.common, "objects"),
    };
    const options = {
      cwd: this.root,
      env,
      encoding: "buffer",
      maxBuffer: Infinity,
      timeout: 120_000,
      signal,
      windowsHide: true,
    } as const;
    return new Promise((resolve, reject) => {
      // Git before 2.32 ignores GIT_CONFIG_GLOBAL, and this is the one setting there that would run a program.
      const all = ["-c", "core.fsmonitor=", ...args];
      const child = execFile(program, all, options, (error, output) => (error ? reject(error) : resolve(output)));
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}
