// Two things cannot be kept read-only while a command runs, so they are checked when it ends: a repository that the
// command creates, since `git init` must write its hooks and configuration, and a protected name that is a link.
import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readlinkSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entryAt, readSmallFile } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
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

function harmlessPart(config: string): string {
  let section = "";
  const lines = config.split("\n").filter((line) => {
    if (line.trimStart().startsWith("[")) return (section = SECTION.exec(line)?.[1] ?? "") !== "";
    return line === "" || HARMLESS.test(`${section}.${SETTING.exec(line)?.[1]}`);
  });
  return lines.join("\n");
}

type Quarantine = (path: string) => void;

function quarantineGitControls(folder: string, quarantine: Quarantine): void {
  if (!entryAt(folder)) return;
  if (!entryAt(folder)?.isDirectory()) return quarantine(folder);
  const [hooks, config, redirect] = [join(folder, "hooks"), join(folder, "config"), join(folder, "commondir")];
  const differs = (path: string, text: string): boolean =>
    entryAt(path) !== undefined && (!entryAt(path)?.isFile() || text === "" || readSmallFile(path) !== text);
  const onlySamples = attempt(() => readdirSync(hooks).every((name) => name.endsWith(".sample")));
  if (entryAt(hooks) && (entryAt(hooks)?.isSymbolicLink() || !onlySamples)) quarantine(hooks);
  if (entryAt(redirect)) quarantine(redirect);
  const harmless = harmlessPart(readSmallFile(config));
  if (!differs(config, harmless)) return;
  quarantine(config);
  attempt(() => writeFileSync(config, harmless, { flag: "wx" }));
}

function restoreLink({ path, target }: Link, quarantine: Quarantine): void {
  if (!entryAt(path) || attempt(() => readlinkSync(path)) === target) return;
  quarantine(path);
  attempt(() => symlinkSync(target, path));
}

/** Renames whatever a command planted there, and deletes nothing. Returns a notice for each renamed path. */
export function quarantineTampering({ newGitFolders, unguarded, links }: Layout): string[] {
  const notices: string[] = [];
  const quarantine = (path: string): void => {
    const aside = `${path}.disabled-${randomBytes(3).toString("hex")}`;
    // The command may have removed write permission from the folder.
    attempt(() => chmodSync(dirname(path), statSync(dirname(path)).mode | 0o700));
    attempt(() => renameSync(path, aside));
    notices.push(`Commands may not set what git or the editor runs, so ${path} was moved to ${aside}.`);
  };
  const hasNotMoved = (path: string): boolean => realPath(dirname(path)) === dirname(path);
  for (const folder of newGitFolders.filter((path) => hasNotMoved(path) && !unguarded.includes(path)))
    quarantineGitControls(folder, quarantine);
  for (const link of links) if (hasNotMoved(link.path)) restoreLink(link, quarantine);
  return notices;
}
