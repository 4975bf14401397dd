// The person's own patterns for private files, written as in .gitignore.
import { basename, isAbsolute, join, sep } from "node:path";
import { escape, Minimatch } from "minimatch";
import { attempt } from "../base/errors.ts";
import { lookOf } from "../os/look-alikes.ts";
import { ancestry, namesBelow, realPath, resolvePath, withHome } from "../os/paths.ts";

const OPTIONS = { dot: true, nocase: true, nonegate: true, nocomment: true };
const WILDCARD = /[*?[{]/;

const withSlashes = (path: string): string => path.replaceAll(sep, "/");
/** Patterns and paths are compared as they look, however their accents are spelled. */
const matcherOf = (pattern: string): Minimatch => new Minimatch(lookOf(pattern), OPTIONS);

export class PrivatePatterns {
  /** The patterns with no slash, which match a name in any folder. */
  readonly #names: Minimatch[] = [];
  readonly #paths: Minimatch[] = [];
  /** For each pattern with a slash: the path before its first wildcard, with links resolved. */
  readonly bases: string[] = [];
  readonly #roots: readonly string[];

  /** A pattern with a slash starts from each of `roots`, unless it starts with `/` or `~/`. */
  constructor(patterns: readonly string[], roots: readonly string[]) {
    this.#roots = roots;
    for (const written of patterns) {
      const pattern = withSlashes(withHome(written.trim()))
        .replace(/(?<=.)(\/\*\*|\/)+$/, "")
        .replace(/^\*\*\/(?=[^/]+$)/, "");
      if (pattern === "") continue;
      if (!pattern.includes("/") && !written.trim().endsWith("/**")) this.#names.push(matcherOf(pattern));
      else for (const root of isAbsolute(pattern) ? [""] : roots) this.#addPath(root, pattern);
    }
  }

  get isEmpty(): boolean {
    return this.#names.length + this.#paths.length === 0;
  }

  /** Whether a pattern matches this very path. */
  matches(path: string): boolean {
    const [name, whole] = [lookOf(basename(path)), lookOf(withSlashes(path))];
    return this.#names.some((each) => each.match(name)) || this.#paths.some((each) => each.match(whole));
  }

  /** Whether a pattern matches the path or a folder around it. The folders that hold a root do not count. */
  covers(path: string): boolean {
    if (this.isEmpty) return false;
    const holdsRoot = (folder: string): boolean => this.#roots.some((root) => namesBelow(folder, root) !== undefined);
    return ancestry(path).some((step) => this.matches(step) && !holdsRoot(step));
  }

  #addPath(root: string, pattern: string): void {
    const names = pattern.split("/");
    const wild = names.findIndex((name) => WILDCARD.test(name));
    const rest = wild < 0 ? [] : names.splice(wild);
    const written = join(root, names.join("/") || (root ? "." : "/"));
    const exact = realPath(written);
    const lookAlike = attempt(() => resolvePath(root, written)) ?? exact;
    for (const base of new Set([exact, lookAlike])) {
      this.bases.push(base);
      const start = escape(withSlashes(base), { magicalBraces: true }).replace(/\/$/, "");
      this.#paths.push(matcherOf([start, ...rest].join("/")));
    }
  }
}
