// The agent can change any file of the workspace, and nobody can tell which files a program will load. So a hook or a
// server that has anything to do with the workspace runs in the sandbox, unless the person lets it out.
import { isAbsolute } from "node:path";
import { contains, realPathFrom, withHome } from "../os/paths.ts";

export interface Program {
  /** A file of the workspace lists it. */
  isListedByWorkspace: boolean;
  /** The folder that it starts in. */
  cwd: string;
  /** Its command line and the values of its variables, with variables filled in. */
  words: readonly string[];
}

/** What parts a path from the text around it, in an option, a list of paths or a shell's script. */
const AROUND_PATHS = /[\s"'`=,;|&<>()]+|(?<!\b[A-Za-z]):/;

/** Windows takes either slash, and neither it nor macOS minds letter case. */
const folded = (text: string): string =>
  process.platform === "linux" ? text : text.replaceAll("\\", "/").toLowerCase();

/** Why it must run in the sandbox, as a clause, or undefined if it need not. `roots` have their links resolved. */
export function whyConfined(
  { isListedByWorkspace, cwd, words }: Program,
  roots: readonly string[],
): string | undefined {
  if (isListedByWorkspace) return "the workspace lists it";
  const isInside = (path: string): boolean => {
    // The agent can point a link in the workspace anywhere, so the path counts as it is written too.
    const places = [...(isAbsolute(path) ? [path] : []), realPathFrom(cwd, withHome(path))];
    return roots.some((root) => places.some((place) => contains(root, place)));
  };
  if (isInside(cwd)) return "it starts in the workspace";
  const namesFile = (word: string): boolean =>
    roots.some((root) => folded(word).includes(`${folded(root)}/`)) ||
    [word, ...word.split(AROUND_PATHS)].some(isInside);
  return words.some(namesFile) ? "it names a file in the workspace" : undefined;
}
