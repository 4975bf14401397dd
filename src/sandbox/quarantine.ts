// Two things cannot be kept read-only while a command runs, so they are checked when it ends: a repository that the
// thread creates, since `git init` must write its hooks and configuration, and a protected name that is a link.
import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readlinkSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entriesOf, entryAt, readSmallFile } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
import { stampOf } from "../os/stamp.ts";
import type { Link } from "./guards.ts";
import type { Layout } from "./layout.ts";

const SECTION = /^\[(\w+)(?: "[^"\\]*")?\]$/;
const SETTING = /^\s*(\w+) = [^\\]*$/;
const HARMLESS = new RegExp(
  "^(core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)" +
    "|remote\\.(url|fetch|tagopt|promisor|partialclonefilter)|branch\\.(remote|merge)|user\\.(name|email)" +
    "|submodule\\.(url|active)|extensions\\.(objectformat|refstorage))$",
  "i",
);

/** Each line of a configuration, after the header of its section. */
function linesOf(config: string): [header: string, line: string][] {
  let header = "";
  return config.split("\n").map((line) => [line.trimStart().startsWith("[") ? (header = line) : header, line]);
}

/** The lines that run nothing, and those that it had `before`. */
function harmlessPart(config: string, before: string): string {
  const known = new Set(linesOf(before).map((each) => each.join("\n")));
  const lines = linesOf(config).filter(([header, line]) => {
    const section = SECTION.exec(header)?.[1];
    if (line === "" || known.has(`${header}\n${line}`)) return true;
    return line === header ? section !== undefined : HARMLESS.test(`${section}.${SETTING.exec(line)?.[1]}`);
  });
  return lines.map(([, line]) => line).join("\n");
}

/** What a git folder runs, as it was at some moment. */
interface Controls {
  config: string;
  hooks: string;
  redirect: string;
}

function controlsOf(folder: string): Controls {
  const hooks = join(folder, "hooks");
  const scripts = entriesOf(hooks).map((name) => join(hooks, name));
  return {
    config: readSmallFile(join(folder, "config")),
    hooks: [hooks, ...scripts].map((path) => stampOf(entryAt(path))).join(),
    redirect: stampOf(entryAt(join(folder, "commondir"))),
  };
}

type Quarantine = (path: string) => void;

function quarantineGitControls(folder: string, before: Controls, quarantine: Quarantine): void {
  if (!entryAt(folder)) return;
  if (!entryAt(folder)?.isDirectory()) return quarantine(folder);
  const [hooks, config, redirect] = [join(folder, "hooks"), join(folder, "config"), join(folder, "commondir")];
  const differs = (path: string, text: string): boolean =>
    entryAt(path) !== undefined && (!entryAt(path)?.isFile() || text === "" || readSmallFile(path) !== text);
  const onlySamples = attempt(() => readdirSync(hooks).every((name) => name.endsWith(".sample")));
  const now = controlsOf(folder);
  if (entryAt(hooks) && now.hooks !== before.hooks && (entryAt(hooks)?.isSymbolicLink() || !onlySamples))
    quarantine(hooks);
  if (entryAt(redirect) && now.redirect !== before.redirect) quarantine(redirect);
  const harmless = harmlessPart(now.config, before.config);
  if (!differs(config, harmless)) return;
  quarantine(config);
  attempt(() => writeFileSync(config, harmless, { flag: "wx" }));
}

function restoreLink({ path, target }: Link, quarantine: Quarantine): void {
  if (!entryAt(path) || attempt(() => readlinkSync(path)) === target) return;
  quarantine(path);
  attempt(() => symlinkSync(target, path));
}

/** Make it before the command starts. */
export class TamperCheck {
  readonly #gitFolders: Map<string, Controls>;
  readonly #links: readonly Link[];

  constructor({ newGitFolders, unguarded, links }: Layout) {
    this.#gitFolders = new Map(newGitFolders.map((folder) => [folder, controlsOf(folder)]));
    this.#links = links;
    this.excuse(unguarded);
  }

  /** For the git folders whose settings this command, or one beside it, has been allowed to change. */
  excuse(folders: readonly string[]): void {
    for (const folder of folders) this.#gitFolders.delete(folder);
  }

  /** Renames whatever the command planted, and deletes nothing. Returns a notice for each renamed path. */
  run(): string[] {
    const notices: string[] = [];
    const quarantine = (path: string): void => {
      const aside = `${path}.disabled-${randomBytes(3).toString("hex")}`;
      // The command may have removed write permission from the folder.
      attempt(() => chmodSync(dirname(path), statSync(dirname(path)).mode | 0o700));
      attempt(() => renameSync(path, aside));
      notices.push(`Commands may not set what git or the editor runs, so ${path} was moved to ${aside}.`);
    };
    const hasNotMoved = (path: string): boolean => realPath(dirname(path)) === dirname(path);
    for (const [folder, before] of this.#gitFolders)
      if (hasNotMoved(folder)) quarantineGitControls(folder, before, quarantine);
    for (const link of this.#links) if (hasNotMoved(link.path)) restoreLink(link, quarantine);
    return notices;
  }
}
