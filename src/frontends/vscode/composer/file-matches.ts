import { realPath } from "../../../os/paths.ts";
import { startWalk, walkFiles } from "../../../tools/files/scope.ts";

function holdsInOrder(text: string, letters: string): boolean {
  let from = 0;
  for (const letter of letters) if ((from = text.indexOf(letter, from) + 1) === 0) return false;
  return true;
}

/** Lower is better, and -1 is no match. Both are in lower case. */
function rankOf(path: string, query: string): number {
  if (!holdsInOrder(path, query)) return -1;
  const name = path.slice(path.lastIndexOf("/") + 1);
  return [name.startsWith(query), name.includes(query), path.includes(query), holdsInOrder(name, query), true].indexOf(
    true,
  );
}

export interface FileMatch {
  folder: string;
  /** From the folder, with forward slashes. */
  path: string;
  rank: number;
}

/** The files that best match a few typed letters. It keeps no index, so it is never out of date, and honours ignore files. */
export async function matchFiles(
  { program, folders, query, most }: { program: string; folders: string[]; query: string; most: number },
  signal: AbortSignal,
): Promise<FileMatch[]> {
  const letters = query.toLowerCase().replaceAll("\\", "/");
  const matches: FileMatch[] = [];
  const keepBest = (): void => {
    matches.sort((a, b) => a.rank - b.rank || a.path.length - b.path.length || (a.path < b.path ? -1 : 1)).splice(most);
  };
  await Promise.all(
    folders.map(async (folder) => {
      const root = realPath(folder);
      const walk = await startWalk(program, { root }, { cwd: root, roots: [] });
      const consider = (printed: string): void => {
        const path = walk.display(printed);
        const rank = rankOf(path.toLowerCase(), letters);
        if (rank >= 0 && matches.push({ folder, path, rank }) > most * 10) keepBest();
      };
      await walkFiles({ ...walk, flags: [...walk.flags, "--no-messages"] }, consider, signal);
    }),
  );
  keepBest();
  return matches;
}
