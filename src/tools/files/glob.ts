import { isAbsolute, sep } from "node:path";
import { CodeModeError } from "../../base/errors.ts";

/** Files to take or to leave out, as patterns for ripgrep's `--glob`. */
export interface FileFilter {
  patterns: string[];
  negated: boolean;
}

const WILDCARD = /[*?[{]/;
const EVERYTHING = /^(\*\*\/)?\*\*?$/;

function invalid(glob: string, reason: string): CodeModeError {
  return new CodeModeError("invalid_input", `The glob ${glob} ${reason}`);
}

/** The patterns for a glob that is anchored at the folder or starts with `**`. */
function spellings(anchored: string): string[] {
  const patterns = [anchored];
  // Brackets are also common in names, as in app/[id]/page.tsx.
  if (/\[.*\]/.test(anchored)) patterns.push(anchored.replace(/(?<!\\)\[/g, "[[]"));
  // A plain name may be a folder's.
  return /[*?]/.test(anchored.replace(/^\*\*\//, "")) ? patterns : patterns.flatMap((each) => [each, `${each}/**`]);
}

/**
 * Parses a glob as a shell user or a model would write it. If it starts elsewhere (absolute, `~` or `..`), the part
 * before its first wildcard becomes `base`, so that the gate decides on the folder that is really read.
 */
export function parseGlob(given: string): { base?: string; filter?: FileFilter } {
  const negated = given.startsWith("!");
  const glob = (negated ? given.slice(1) : given).trim().replaceAll(sep, "/");
  if (!glob) return {};
  if (/[?*+@!]\(.*\)/.test(given)) throw invalid(given, "uses a form that is not supported. Write choices as {a,b}.");

  const segments = glob.replace(/\/$/, "/**").split("/");
  const elsewhere = isAbsolute(glob) || segments[0] === "~" || segments.includes("..");
  const firstWild = segments.findIndex((segment) => WILDCARD.test(segment));
  const plain = elsewhere ? segments.splice(0, firstWild < 0 ? segments.length : firstWild) : undefined;
  const base = plain && (plain.join("/") || "/");
  const rest = segments.filter((segment) => segment !== "" && segment !== ".").join("/");
  if (/(^|[/{,])\.\.(\/|$)|[{,](\.|~)?\/.*\}/.test(rest) || (negated && elsewhere)) {
    throw invalid(given, "must stay inside one folder. Give that folder as `path`, and the glob relative to it.");
  }
  const anchored = glob.replace(/\/$/, "").includes("/");
  if (!negated && (rest === "" || (EVERYTHING.test(rest) && !(anchored && rest === "*")))) return { base };
  return { base, filter: { patterns: spellings(anchored ? `/${rest}` : `**/${rest}`), negated } };
}
