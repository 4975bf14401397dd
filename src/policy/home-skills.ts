// The person's own skills lie in their home folder, which is otherwise closed to commands and file tools.
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { FileMemo } from "../os/file-memo.ts";
import { entriesOf, entryAt } from "../os/files.ts";
import { claudeHome, codexHome } from "../os/home.ts";
import { ancestry, realPath } from "../os/paths.ts";
import { contains, namesBelow } from "../sandbox/boundaries.ts";
import { linksOnTheWay } from "../sandbox/readable.ts";

export const SKILL_FILE = /^skill\.md$/i;
/** How far below a folder of skills they are looked for, and in how many folders. */
export const SKILL_SEARCH = { depth: 4, folders: 10_000 };
/** What may lie beside skills and needs no hiding. */
const HARMLESS = /^(readme(\.md)?|license(\.\w+)?|\.ds_store|\.gitignore|\.gitkeep)$/i;
/** A cell may read thousands of files a second, and each check looks at every skill. */
const FRESH_MS = 1000;

export const homeSkillRoots = (): string[] => [
  join(homedir(), ".agents", "skills"),
  join(claudeHome(), "skills"),
  join(homedir(), ".copilot", "skills"),
  join(codexHome(), "skills"),
];

/** Each folder costs every command a mount, so one that holds nothing but skills is given in their place. */
function findSkillFolders(roots: readonly string[], workspace: readonly string[]): string[] {
  const home = realPath(homedir());
  const searched = new Map<string, string[]>();
  const isInWorkspace = (path: string): boolean => workspace.some((folder) => contains(folder, path));

  function follow(path: string, depth: number): string[] {
    const real = realPath(path);
    // A command may have made a link in the workspace, so such a link opens nothing.
    const isPlanted = linksOnTheWay(path).some((link) => isInWorkspace(link.path));
    const isOpenable = !isPlanted && !contains(real, home) && !isInWorkspace(real);
    return isOpenable && entryAt(real)?.isDirectory() ? search(real, depth) : [];
  }

  function search(folder: string, depth: number): string[] {
    if (!searched.has(folder) && depth <= SKILL_SEARCH.depth && searched.size < SKILL_SEARCH.folders) {
      // A link that loops back finds it empty.
      searched.set(folder, []);
      searched.set(folder, skillsIn(folder, depth));
    }
    return searched.get(folder) ?? [];
  }

  function skillsIn(folder: string, depth: number): string[] {
    const names = entriesOf(folder);
    if (names.some((name) => SKILL_FILE.test(name))) return [folder];
    let holdsOthers = false;
    const found = names.flatMap((name) => {
      const path = join(folder, name);
      const entry = entryAt(path);
      const isVisible = !name.startsWith(".") && name !== "node_modules";
      if (entry?.isSymbolicLink()) return isVisible ? follow(path, depth + 1) : [];
      const below = entry?.isDirectory() && isVisible ? search(path, depth + 1) : [];
      holdsOthers ||= !below.includes(path) && !(entry?.isFile() && HARMLESS.test(name));
      return below;
    });
    const { inside = [], outside = [] } = Object.groupBy(found, (path) =>
      contains(folder, path) ? "inside" : "outside",
    );
    return holdsOthers || inside.length === 0 ? found : [folder, ...outside];
  }

  const all = new Set(roots.flatMap((root) => follow(root, 0)));
  return [...all].filter((path) => !ancestry(dirname(path)).some((above) => all.has(above)));
}

/** The folders of the person's own skills, which commands and file tools may read with no grant. */
export class HomeSkills {
  readonly #workspace: () => readonly string[];
  #known: { key: string; memo: FileMemo<string[]>; checkedAt: number } | undefined;

  /** `workspace` gives the folders that commands can read anyway, and may be able to change. */
  constructor(workspace: () => readonly string[]) {
    this.#workspace = workspace;
  }

  /** With links resolved. */
  folders(): string[] {
    const known = this.#known;
    if (known && performance.now() - known.checkedAt < FRESH_MS) return known.memo.value;
    const [roots, workspace] = [homeSkillRoots(), this.#workspace()];
    const key = JSON.stringify([roots, workspace]);
    const isCurrent = known?.key === key && known.memo.isCurrent;
    const memo = isCurrent ? known.memo : new FileMemo(() => findSkillFolders(roots, workspace));
    this.#known = { key, memo, checkedAt: performance.now() };
    return memo.value;
  }

  /** Has the next use look at the disk. */
  expire(): void {
    if (this.#known) this.#known.checkedAt = -Infinity;
  }

  /** A skill that was cloned has a git folder, whose settings may hold a login. That is no part of the skill. */
  partAt(target: string): "skill" | "git" | undefined {
    const folder = this.folders().find((each) => contains(each, target));
    if (folder === undefined) return undefined;
    return namesBelow(folder, target)?.includes(".git") ? "git" : "skill";
  }
}
