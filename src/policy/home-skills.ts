// The person's own skills lie in their home folder, which is otherwise closed to commands and file tools.
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { FileMemo } from "../os/file-memo.ts";
import { entriesOf, entryAt } from "../os/files.ts";
import { claudeHome, codexHome } from "../os/home.ts";
import { ancestry, contains, namesBelow, realPath } from "../os/paths.ts";
import { linksOnTheWay } from "../sandbox/readable.ts";

export const SKILL_FILE = /^skill\.md$/i;
/** How far below a folder of skills they are looked for, and in how many folders. */
export const SKILL_SEARCH = { depth: 4, folders: 10_000 };
/** With more than this beside the skills in a folder, each skill is opened by itself. */
const MAX_STRAYS = 20;
/** A cell may read thousands of files a second, and each check looks at every skill. */
const FRESH_MS = 1000;

export const homeSkillRoots = (): string[] => [
  join(homedir(), ".agents", "skills"),
  join(claudeHome(), "skills"),
  join(homedir(), ".copilot", "skills"),
  join(codexHome(), "skills"),
];

export const isSearched = (name: string): boolean => !name.startsWith(".") && name !== "node_modules";

/** Every path has its links resolved. */
interface SkillFolders {
  open: string[];
  /** What lies in those and is no skill. */
  strays: string[];
}

/** Each path costs every command a mount, so a folder of skills is opened whole, and what else it holds is closed. */
function findSkillFolders(roots: readonly string[], workspace: readonly string[]): SkillFolders {
  const home = realPath(homedir());
  const searched = new Map<string, string[]>();
  const strays: string[] = [];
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
    const entries = names.map((name) => ({ name, path: join(folder, name), stats: entryAt(join(folder, name)) }));
    const found = entries
      .filter(({ name }) => isSearched(name))
      .flatMap(({ path, stats }) =>
        stats?.isSymbolicLink() ? follow(path, depth + 1) : stats?.isDirectory() ? search(path, depth + 1) : [],
      );
    const inside = new Set(found.filter((path) => contains(folder, path)));
    const others = entries.filter(({ path, stats }) => !inside.has(path) && !stats?.isSymbolicLink());
    const isWhole =
      others.length < Math.min(inside.size, MAX_STRAYS) && inside.values().every((path) => dirname(path) === folder);
    if (!isWhole) return found;
    strays.push(...others.map(({ path }) => path));
    return [folder, ...found.filter((path) => !inside.has(path))];
  }

  const all = new Set(roots.flatMap((root) => follow(root, 0)));
  return { open: [...all].filter((path) => !ancestry(dirname(path)).some((above) => all.has(above))), strays };
}

/** The folders of the person's own skills, which commands and file tools may read with no grant. */
export class HomeSkills {
  readonly #workspace: () => readonly string[];
  #known: { key: string; memo: FileMemo<SkillFolders>; checkedAt: number } | undefined;

  /** `workspace` gives the folders that commands can read anyway, and may be able to change. */
  constructor(workspace: () => readonly string[]) {
    this.#workspace = workspace;
  }

  current(): SkillFolders {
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

  /** Undefined outside the open folders. A cloned skill's git folder is a stray too, since it may hold a login. */
  partAt(target: string): "skill" | "stray" | undefined {
    const { open, strays } = this.current();
    const folder = open.find((each) => contains(each, target));
    if (folder === undefined) return undefined;
    const isStray = strays.some((each) => contains(each, target)) || namesBelow(folder, target)?.includes(".git");
    return isStray ? "stray" : "skill";
  }
}
