import { isAbsolute, sep } from "node:path";
import { CodeModeError } from "../../base/errors.ts";

/** Files to take or to leave out. `wildcards.ts` says what a pattern matches. */
export interface FileFilter {
  patterns: string[];
  negated: boolean;
}

const WILDCARD = /[*?[{]/;
const EVERYTHING = /^(\*\*\/)?\*\*?$/;
const BRACE_TOKEN = /\\.|\[[^\]/]+\]|./gs;
const MAX_CHOICES = 500;

function badGlob(glob: string, reason: string): CodeModeError {
  return new CodeModeError("invalid_input", `The glob ${glob} ${reason}`);
}

/** The pattern once for each choice in its braces. */
function expandBraces(pattern: string, given: string): string[] {
  /** For each brace that is open: the texts before it, and its choices so far. */
  const open: { before: string[]; choices: string[] }[] = [];
  let texts = [""];
  for (const token of pattern.match(BRACE_TOKEN) ?? []) {
    const inner = open.at(-1);
    if (token === "{") {
      open.push({ before: texts, choices: [] });
      texts = [""];
    } else if (inner && (token === "," || token === "}")) {
      const { before, choices } = inner;
      if (choices.push(...texts) * before.length > MAX_CHOICES)
        throw badGlob(given, `has over ${MAX_CHOICES} choices. Use a wider one, and filter the result.`);
      texts = token === "," ? [""] : before.flatMap((start) => choices.map((choice) => start + choice));
      if (token === "}") open.pop();
    } else texts = texts.map((text) => text + token);
  }
  if (open.length > 0) throw badGlob(given, "has an unclosed {. Close it, or write \\{ for the character.");
  return texts;
}

/** What else a pattern may mean. */
function readings(anchored: string): string[] {
  const patterns = [anchored];
  // Brackets are also common in names, as in app/[id]/page.tsx.
  if (/\[.*\]/.test(anchored)) patterns.push(anchored.replace(/(?<!\\)\[/g, "\\["));
  // A plain name may be a folder's.
  return /[*?]/.test(anchored.replace(/^\*\*\//, "")) ? patterns : patterns.flatMap((each) => [each, `${each}/**`]);
}

/**
 * Parses a glob as a shell user or a model would write it. If it starts elsewhere (absolute, `~` or `..`), the part
 * before its first wildcard becomes `base`, so that the gate decides on the folder that is really read.
 * A last slash means what is in the folder. But where folders are listed, after a wildcard it means those alone.
 */
export function parseGlob(given: string, listsFolders = false): { base?: string; filter?: FileFilter } {
  const negated = given.startsWith("!");
  const glob = (negated ? given.slice(1) : given).trim().replaceAll(sep, "/");
  if (!glob) return {};
  if (/[?*+@!]\(.*\)/.test(given)) throw badGlob(given, "uses a form that is not supported. Write choices as {a,b}.");

  const onlyFolders = listsFolders && /\*[^/]*\/$/.test(glob);
  const segments = (onlyFolders ? glob : glob.replace(/\/$/, "/**")).split("/");
  const elsewhere = isAbsolute(glob) || segments[0] === "~" || segments.includes("..");
  const firstWild = segments.findIndex((segment) => WILDCARD.test(segment));
  const plain = elsewhere ? segments.splice(0, firstWild < 0 ? segments.length : firstWild) : undefined;
  const base = plain && (plain.join("/") || "/");
  const rest = segments.filter((segment) => segment !== "" && segment !== ".").join("/");
  if (/(^|[/{,])\.\.(\/|$)|[{,](\.|~)?\/.*\}/.test(rest) || (negated && elsewhere)) {
    throw badGlob(given, "must stay inside one folder. Give that folder as `path`, and the glob relative to it.");
  }
  if (onlyFolders) return { base, filter: { patterns: expandBraces(`${rest}/`, given), negated } };
  const anchored = glob.replace(/\/$/, "").includes("/");
  if (!negated && (rest === "" || (EVERYTHING.test(rest) && !(anchored && rest === "*")))) return { base };
  const patterns = readings(anchored ? rest : `**/${rest}`).flatMap((pattern) => expandBraces(pattern, given));
  return { base, filter: { patterns, negated } };
}
