// Two things cannot be held read-only while a command runs, and are put right when it ends: a repository that it
// creates, since `git init` writes the hooks and the configuration, and a protected name that is a link.
import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readlinkSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.ts";
import { entryAt, settingsIn } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
import type { Link } from "./guards.ts";
import type { Layout } from "./layout.ts";
import { NO_REDIRECT } from "./repositories.ts";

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

type SetAside = (path: string) => void;

function disarm(folder: string, setAside: SetAside): void {
  if (!entryAt(folder)) return;
  if (!entryAt(folder)?.isDirectory()) return setAside(folder);
  const [hooks, config, redirect] = [join(folder, "hooks"), join(folder, "config"), join(folder, "commondir")];
  const differs = (path: string, text: string): boolean =>
    entryAt(path) !== undefined && (!entryAt(path)?.isFile() || text === "" || settingsIn(path) !== text);
  const onlySamples = attempt(() => readdirSync(hooks).every((name) => name.endsWith(".sample")));
  if (entryAt(hooks) && (entryAt(hooks)?.isSymbolicLink() || !onlySamples)) setAside(hooks);
  if (differs(redirect, NO_REDIRECT)) setAside(redirect);
  const harmless = harmlessPart(settingsIn(config));
  if (!differs(config, harmless)) return;
  setAside(config);
  attempt(() => writeFileSync(config, harmless, { flag: "wx" }));
}

function restore({ path, target }: Link, setAside: SetAside): void {
  if (!entryAt(path) || attempt(() => readlinkSync(path)) === target) return;
  setAside(path);
  attempt(() => symlinkSync(target, path));
}

/** Nothing is deleted, only renamed. Gives a notice for each. */
export function putRight({ unborn, links }: Layout): string[] {
  const notices: string[] = [];
  const setAside = (path: string): void => {
    const aside = `${path}.disabled-${randomBytes(3).toString("hex")}`;
    // The command may have taken the right to rename from the folder.
    attempt(() => chmodSync(dirname(path), statSync(dirname(path)).mode | 0o700));
    attempt(() => renameSync(path, aside));
    notices.push(`Commands may not set what git or the editor runs, so ${path} was moved to ${aside}.`);
  };
  const isInPlace = (path: string): boolean => realPath(dirname(path)) === dirname(path);
  for (const folder of unborn.filter(isInPlace)) disarm(folder, setAside);
  for (const link of links) if (isInPlace(link.path)) restore(link, setAside);
  return notices;
}
