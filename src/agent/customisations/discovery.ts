// Finds the files in one place, without reading them.
import type { Dirent } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { formatNumber } from "../../base/text.ts";
import { whyUnreachable } from "../../os/file-errors.ts";
import { contains, namesBelow, realPath } from "../../os/paths.ts";
import { isSearched, SKILL_FILE, SKILL_SEARCH } from "../../policy/home-skills.ts";
import type { Place } from "./places.ts";

const { depth: MAX_DEPTH, folders: MAX_FOLDERS } = SKILL_SEARCH;
const MAX_FILES = 2000;

const MARKDOWN = /\.md$/i;
const FILES = { skill: SKILL_FILE, command: MARKDOWN, agent: /\.(md|toml)$/i };
const README = /^readme\.md$/i;
/** A skill's own material, where a `SKILL.md` would be a sample. */
const RESOURCES = /^(scripts|references?|assets|templates?|examples?|tests?)$/i;

/** This may be no mistake: people keep shared material beside their skills. */
export const NO_SKILL = "it is not a folder with a SKILL.md";

/** A file, or with `fault` something in which none could be found. */
export interface Found {
  path: string;
  /** As a clause. */
  fault?: string;
}

interface Folder {
  path: string;
  real: string;
  isInSkill: boolean;
}

/**
 * Links to folders are followed, since that is how people share skills among products. `mayEnter` is asked about the
 * place where each leads. Files come in the order of their depth, and then of their names.
 */
export async function discover({ kind, path: root }: Place, mayEnter: (real: string) => boolean): Promise<Found[]> {
  const found: Found[] = [];
  const entered = new Set<string>();
  /** What lies directly in a folder of skills, and so may have been meant as one. */
  const expected: string[] = [];

  async function follow(path: string, from: string): Promise<Folder[]> {
    const real = realPath(path);
    const stats = await stat(path).catch((error: unknown) => {
      found.push({ path, fault: whyUnreachable(error) });
    });
    if (!stats?.isDirectory()) return [];
    if (contains(real, from)) found.push({ path, fault: "it is a link to a folder that holds it" });
    else if (!mayEnter(real)) found.push({ path, fault: "it is outside the workspace and its repository" });
    else return [{ path, real, isInSkill: false }];
    return [];
  }

  async function list({ path, real, isInSkill }: Folder, depth: number): Promise<Folder[]> {
    const entries = await readdir(real, { withFileTypes: true }).catch((): Dirent[] => {
      found.push({ path, fault: "its folder cannot be listed" });
      return [];
    });
    const visible = entries.filter(({ name }) => isSearched(name));
    const files = visible.filter((entry) => !entry.isDirectory() && FILES[kind].test(entry.name));
    for (const { name } of files) if (!README.test(name)) found.push({ path: join(path, name) });
    const isSkill = kind === "skill" && (isInSkill || files.length > 0);
    const below: Folder[] = [];
    for (const entry of depth < MAX_DEPTH ? visible : []) {
      const child = join(path, entry.name);
      if (entry.isDirectory() && !(isSkill && RESOURCES.test(entry.name)))
        below.push({ path: child, real: join(real, entry.name), isInSkill: isSkill });
      else if (entry.isSymbolicLink() && !isSkill && !files.includes(entry)) below.push(...(await follow(child, real)));
    }
    if (kind === "skill" && !isSkill) {
      const loose = visible.filter((entry) => entry.isFile() && MARKDOWN.test(entry.name) && !README.test(entry.name));
      if (depth === 0) expected.push(...loose.map(({ name }) => join(path, name)));
      else if (depth === 1 && visible.length > 0) expected.push(path);
    }
    return below;
  }

  let level = await follow(root, "");
  for (let depth = 0; level.length > 0 && entered.size <= MAX_FOLDERS; depth++) {
    const fresh = level.filter(({ real }) => entered.size <= MAX_FOLDERS && !entered.has(real) && entered.add(real));
    level = (await Promise.all(fresh.map((folder) => list(folder, depth)))).flat();
  }
  const topOf = (path: string): string | undefined => namesBelow(root, path)?.[0];
  const accountedFor = new Set(found.map(({ path }) => topOf(path)));
  if (entered.size <= MAX_FOLDERS)
    for (const path of expected) if (!accountedFor.has(topOf(path))) found.push({ path, fault: NO_SKILL });
  const depthOf = ({ path }: Found): number => path.split(/[\\/]/).length;
  found.sort((a, b) => depthOf(a) - depthOf(b) || (a.path < b.path ? -1 : 1));
  if (found.length <= MAX_FILES && entered.size <= MAX_FOLDERS) return found;
  const fault = `only its first ${formatNumber(MAX_FILES)} files, in ${formatNumber(MAX_FOLDERS)} folders, are read`;
  return [...found.slice(0, MAX_FILES), { path: root, fault }];
}
