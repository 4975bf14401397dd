// What a pattern such as src/**/*.ts matches. Here a pattern has no braces, and starts at the folder that is walked.
import { attempt } from "../../base/errors.ts";
import { escapeRegExp, isAscii } from "../../base/text.ts";
import { CLUSTER, spellingsOf } from "./accent-patterns.ts";

const TOKEN = new RegExp(String.raw`\*+|\[[!^]?\]?[^\]]*\]|\\?(?:${CLUSTER.source}|.)`, "gsu");

const isSet = (token: string): boolean => /^\[.+\]$/s.test(token);
const unescaped = (token: string): string => token.replace(/^\\(?=.)/s, "");

/** A pattern that matches just this path. */
export const escapeWildcards = (path: string): string => path.replace(/[\\*?[]/g, "\\$&");

/** A pattern's names. A last `**` means what is in a folder, and not the folder. */
export function namesOf(pattern: string): string[] {
  const names = pattern.split("/").filter(Boolean);
  return names.at(-1) === "**" ? [...names, "*"] : names;
}

/** Undefined for brackets that are no set of characters, such as `[my-id]` with its backward range. */
function setSource(token: string): string | undefined {
  const members = token.slice(1, -1).replace(/[\\[\]]/g, "\\$&");
  return attempt(() => new RegExp(`(?!/)[${members.replace(/^!/, "^")}]`, "u").source);
}

function tokenSource(token: string): string {
  return token === "?" ? "[^/]" : (isSet(token) && setSource(token)) || escapeRegExp(unescaped(token));
}

/**
 * Joins sources, of which undefined stands for `gap`. What lies between two gaps takes its first match for good, as in
 * Python's fnmatch, since backtracking over `*a*a*a*a*a*b` would hold the event loop for minutes.
 */
function joinAcross(gap: string, sources: (string | undefined)[], id: string): string {
  const runs = [""];
  for (const source of sources) runs.push(source === undefined ? "" : runs.pop() + source);
  const last = runs.length - 1;
  return runs
    .map((run, at) => (at === 0 ? run : at === last ? gap + run : `(?=(?<${id}_${at}>${gap}?${run}))\\k<${id}_${at}>`))
    .join("");
}

function regExpOf(pattern: string): RegExp {
  const names = namesOf(pattern.normalize()).map((name, at) => {
    if (name === "**") return undefined;
    const tokens = (name.match(TOKEN) ?? []).map((token) => (token.startsWith("*") ? undefined : tokenSource(token)));
    return `/(?=[^/])${joinAcross("[^/]*", tokens, `name${at}`)}(?![^/])`;
  });
  return new RegExp(`^\\.${joinAcross("(?:/[^/]+)*", names, "path")}${pattern.endsWith("/") ? "/" : "/?"}$`, "u");
}

/** Whether any pattern matches a path, which is written `./a/b`, or `./a/b/` for a folder. */
export function matcherOf(patterns: readonly string[]): (path: string) => boolean {
  const expressions = patterns.map(regExpOf);
  const matches = (path: string): boolean => expressions.some((expression) => expression.test(path));
  return (path) => matches(path) || (!isAscii(path) && matches(path.normalize()));
}

/** A name as an ignore file writes it. Where ripgrep would read it otherwise, it matches more, and never less. */
function widened(name: string): string {
  if (name === "**") return name;
  const tokens = (name.match(TOKEN) ?? []).map((token) => {
    if (isSet(token)) return /^\[[\w-]+\]$/.test(token) && setSource(token) ? token : "*";
    const text = unescaped(token);
    if (/^[*?]|[\\\s\p{C}\ufffd]/u.test(text)) return "*";
    const spellings = spellingsOf(text).map((each) => each.replace(/[[\]{},]/, "\\$&"));
    return spellings.length > 1 ? `{${spellings.join(",")}}` : spellings[0];
  });
  return tokens.join("").replace(/\*+/g, "*");
}

/** Ignore rules that keep a walk to the files that may match, and the folders on the way to them. */
export function rulesToKeep(patterns: readonly string[]): string[] {
  const kept = patterns.flatMap((pattern) =>
    namesOf(pattern)
      .map(widened)
      .map((_, at, names) => `!/${names.slice(0, at + 1).join("/")}${at < names.length - 1 ? "/" : ""}`),
  );
  return ["*", ...new Set(kept)];
}

/** Ignore rules that spare a walk files that surely match. */
export function rulesToSkip(patterns: readonly string[]): string[] {
  const rules = patterns.filter((pattern) => /^[\w.*/-]+$/.test(pattern)).map((pattern) => `/${pattern}`);
  // A folder whose own name matches may hold files that do not.
  return [...rules, "!*/", ...rules.filter((rule) => rule.endsWith("/**"))];
}
