// Which ignore files above a folder count in it. ripgrep applies them all, even where the folder is none of theirs.
import { basename, dirname, join } from "node:path";
import { entryAt, readSmallFile } from "../../os/files.ts";
import { ancestry, contains } from "../../os/paths.ts";
import { gitFolderOf } from "../../sandbox/repositories.ts";
import { matcherOf, namesOf } from "./wildcards.ts";

/** A later one overrides an earlier one. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore"];
/** No rule names this, so one that matches it matches every name. */
const ANY_NAME = "\0";

/** A line of an ignore file, as it applies from one folder down. */
interface Rule {
  keeps: boolean;
  names: string[];
  onlyFolders: boolean;
}

export function repositoryAround(folder: string): string | undefined {
  return ancestry(folder).find((each) => entryAt(join(each, ".git")));
}

/** From `top` down to `folder`, with both. */
export function foldersBetween(top: string, folder: string): string[] {
  return ancestry(folder)
    .filter((each) => contains(top, each))
    .reverse();
}

function rulesIn(file: string): Rule[] {
  const lines = readSmallFile(file)
    .replace(/^\ufeff/, "")
    .split("\n")
    .map((line) => (/\\ \r?$/.test(line) ? `${line.trimEnd()} ` : line.trimEnd()));
  return lines
    .filter((line) => /^[^#]/.test(line) && /[^!/]/.test(line))
    .map((line) => {
      const pattern = line.replace(/^!/, "").replace(/\/$/, "");
      const names = namesOf(pattern.includes("/") ? pattern : `**/${pattern}`);
      return { keeps: line.startsWith("!"), names, onlyFolders: line.endsWith("/") };
    });
}

function lineOf({ keeps, names, onlyFolders }: Rule): string {
  return `${keeps ? "!" : ""}/${names.join("/")}${onlyFolders ? "/" : ""}`;
}

function matchesName(pattern: string, name: string): boolean {
  return /[*?[\\]/.test(pattern) ? matcherOf([pattern])(`./${name}`) : pattern === name;
}

function ignores(rules: readonly Rule[], name: string, kind: "file" | "folder"): boolean {
  const deciding = rules.findLast(
    ({ names, onlyFolders }) =>
      (kind === "folder" || !onlyFolders) &&
      names.slice(0, -1).every((each) => each === "**") &&
      matchesName(names.at(-1) ?? "", name),
  );
  return deciding?.keeps === false;
}

/** The rules as they apply inside the folder `name`. */
function descend(rules: readonly Rule[], name: string): Rule[] {
  const rests = (names: string[]): string[][] => {
    const at = names.findIndex((each) => each !== "**");
    const rest = names.slice(at + 1);
    return [...(at > 0 ? [names] : []), ...(rest.length > 0 && matchesName(names[at] ?? "", name) ? [rest] : [])];
  };
  const below = rules.flatMap((rule) => rests(rule.names).map((names) => ({ ...rule, names })));
  // Of equal rules the last decides. Without this, those with several `**` would multiply in each folder.
  return [...new Map(below.reverse().map((rule) => [lineOf(rule), rule])).values()].reverse();
}

/**
 * The rules from above `folder` that count in it, as the lines of an ignore file there. Undefined for a part of a
 * repository, where ripgrep finds the right ones itself.
 *
 * They start at the repository's root, or with no repository at the workspace's. Rules that ignore a folder on the way
 * down end there: that folder is no part of what they describe, and somebody has asked to look in it.
 */
export function rulesAbove(folder: string, workspace: string): string[] | undefined {
  const repository = repositoryAround(folder);
  const top = repository ?? (contains(workspace, folder) ? workspace : folder);
  if (top === folder) return repository ? undefined : [];
  const gitFolder = repository && gitFolderOf(repository);
  let rules = gitFolder ? rulesIn(join(gitFolder, "info", "exclude")) : [];
  let isInRepository = repository !== undefined;
  for (const each of foldersBetween(top, folder).slice(1)) {
    const above = [...rules, ...IGNORE_FILES.flatMap((name) => rulesIn(join(dirname(each), name)))];
    rules = descend(above, basename(each));
    // A project that lists the files to keep, after `*` and `!*/`, still means its own folders to be walked.
    const isEmptied =
      ignores(rules, ANY_NAME, "file") &&
      (each === workspace || (each === folder && ignores(rules, ANY_NAME, "folder")));
    if (isEmptied || ignores(above, basename(each), "folder")) [rules, isInRepository] = [[], false];
  }
  return isInRepository ? undefined : rules.map(lineOf);
}
