// Where Codex, Claude Code and Copilot keep skills, commands and agents.
import { homedir } from "node:os";
import { join } from "node:path";
import { lookupIn, pathsInAnyCase } from "../../os/any-case.ts";
import { claudeHome, codexHome } from "../../os/home.ts";
import { contains, realPath } from "../../os/paths.ts";
import { isFolder } from "../../os/workspace-folder.ts";
import { homeSkillRoots } from "../../policy/home-skills.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { foldersDownTo } from "../instructions/places.ts";
import type { Author } from "../instructions/reading.ts";

export type FileKind = "skill" | "command" | "agent";

/** A folder that holds one kind of file. */
export interface Place {
  kind: FileKind;
  path: string;
  author: Author;
}

const IN_PROJECT: Record<FileKind, string[]> = {
  skill: [".agents/skills", ".claude/skills", ".github/skills", ".codex/skills"],
  command: [".claude/commands", ".github/prompts"],
  agent: [".codex/agents", ".claude/agents", ".github/agents"],
};

const inHome = (): Record<FileKind, string[]> => ({
  skill: homeSkillRoots(),
  command: [join(claudeHome(), "commands"), join(codexHome(), "prompts")],
  agent: [join(codexHome(), "agents"), join(claudeHome(), "agents"), join(homedir(), ".copilot", "agents")],
});

function placesOf(layout: Record<FileKind, string[]>, author: Author, find: (name: string) => string[]): Place[] {
  return Object.entries(layout).flatMap(([kind, names]) =>
    names.flatMap(find).map((path) => ({ kind: kind as FileKind, path, author })),
  );
}

/** The nearest first: the workspace, up to its repository's root, then the window's other folders, then the home folder. */
export function placesFor({ folder, otherRoots }: WorkspaceScope): Place[] {
  const home = realPath(homedir());
  // What lies in the home folder itself is the person's, even where that is a repository or the workspace.
  const projects = [...foldersDownTo(folder).reverse(), ...otherRoots()].filter((each) => !contains(each, home));
  const inProjects = projects.flatMap((project) => {
    const lookup = lookupIn(project);
    return placesOf(IN_PROJECT, "repository", (name) => pathsInAnyCase(project, name.split("/"), lookup));
  });
  return [...inProjects, ...placesOf(inHome(), "user", (path) => (isFolder(path) ? [path] : []))];
}
