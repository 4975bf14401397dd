// Where instruction files are kept.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { lookupIn, pathsInAnyCase } from "../../os/any-case.ts";
import { entriesOf } from "../../os/files.ts";
import { contains, realPath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { foldersBetween, repositoryAround, rulesAbove } from "../../tools/files/ignore-rules.ts";

/** `targeted`: it applies only where its header says so, as Copilot has it. */
export interface Place {
  path: string;
  kind: "general" | "rule" | "targeted";
}

const MAX_RULE_DEPTH = 4;
const MAX_RULE_ENTRIES = 1000;
/** Cline keeps other things than rules in these. */
const NOT_RULES = /^(workflows|hooks|skills)$/i;

const LAYOUT: { names: string[]; kind: Place["kind"]; files?: RegExp }[] = [
  { names: [".github", "copilot-instructions.md"], kind: "general" },
  { names: [".github", "instructions"], kind: "targeted", files: /\.instructions\.md$/i },
  { names: [".clinerules"], kind: "rule", files: /\.(md|txt)$/i },
  { names: [".cline", "rules"], kind: "rule", files: /\.(md|txt)$/i },
  { names: ["CLAUDE.md"], kind: "general" },
  { names: [".claude", "CLAUDE.md"], kind: "general" },
  { names: [".claude", "rules"], kind: "rule", files: /\.md$/i },
  { names: ["CLAUDE.local.md"], kind: "general" },
];

function kindOf(path: string): "folder" | "empty" | "file" {
  const stats = attempt(() => statSync(path));
  return stats?.isDirectory() ? "folder" : stats?.size ? "file" : "empty";
}

function rulesIn(folder: string, files: RegExp, depth = 0, budget = { left: MAX_RULE_ENTRIES }): string[] {
  return entriesOf(folder)
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      if (budget.left-- <= 0) return [];
      if (kindOf(path) !== "folder") return files.test(name) ? [path] : [];
      const isOther = depth === 0 && /\.clinerules$/i.test(folder) && NOT_RULES.test(name);
      return depth === MAX_RULE_DEPTH || isOther ? [] : rulesIn(path, files, depth + 1, budget);
    });
}

/** An `AGENTS.override.md` takes the place of the `AGENTS.md` beside it. */
export function agentsFilesIn(folder: string, lookup = lookupIn(folder)): Place[] {
  const named = (name: string): string[] =>
    pathsInAnyCase(folder, [name], lookup).filter((path) => kindOf(path) === "file");
  const override = named("AGENTS.override.md");
  return (override.length > 0 ? override : named("AGENTS.md")).map((path) => ({ path, kind: "general" }));
}

export function placesIn(folder: string): Place[] {
  const lookup = lookupIn(folder);
  const others = LAYOUT.flatMap(({ names, kind, files }) =>
    pathsInAnyCase(folder, names, lookup)
      .flatMap((path) => (kindOf(path) !== "folder" ? [path] : files ? rulesIn(path, files) : []))
      .map((path) => ({ path, kind })),
  );
  return [...agentsFilesIn(folder, lookup), ...others];
}

/** From the root of the repository that holds `cwd` down to it. Outside a repository, `cwd` alone. */
export function foldersDownTo(cwd: string): string[] {
  return foldersBetween(repositoryAround(cwd) ?? cwd, cwd);
}

/**
 * The folders whose documents are the project's: the workspace's, and the repository that it is a part of. One that
 * holds the home folder is no project, and would let any download import the person's own documents.
 */
export function projectRoots({ folder, otherRoots }: WorkspaceScope): string[] {
  const repository = repositoryAround(folder);
  const isProject = repository && !contains(repository, realPath(homedir())) && !rulesAbove(folder, folder);
  return [folder, ...otherRoots(), ...(isProject ? [repository] : [])];
}
