// The starter rules for PowerShell's own commands: which of them only read, and which of their words are paths.
// A parameter that is not listed does not count, nor does one that is shortened.

import path from "node:path";
import { cmdletOf } from "../script/powershell/names.ts";

interface Signature {
  /** The parameters that take no value. */
  switches?: string;
  /** The parameters whose value is no path. */
  values?: string;
  /** The parameter that an unnamed argument is for. Only the first is a `pattern`, and those after it are paths. */
  unnamed?: string;
  /** It takes `-Path` and `-LiteralPath`, and paths from a pipe. */
  takesPaths?: true;
}

const AT_PATH = { unnamed: "path", takesPaths: true } as const;
const BY_PROPERTY = { values: "property", unnamed: "property" };
export const SIGNATURES = new Map<string, Signature>(
  Object.entries({
    "format-list": BY_PROPERTY,
    "format-table": { ...BY_PROPERTY, switches: "autosize wrap hidetableheaders" },
    "format-wide": BY_PROPERTY,
    "get-childitem": {
      switches: "name file directory recurse force",
      values: "depth filter include exclude",
      unnamed: "path",
      takesPaths: true,
    },
    "get-command": { switches: "all", values: "name", unnamed: "name" },
    "get-content": { ...AT_PATH, switches: "raw", values: "totalcount head first tail last encoding" },
    "get-item": AT_PATH,
    "get-location": {},
    "measure-object": { switches: "line word character sum", values: "property", unnamed: "property" },
    "out-host": {},
    "out-null": {},
    "out-string": { switches: "stream", values: "width" },
    "pop-location": {},
    "push-location": AT_PATH,
    "resolve-path": { ...AT_PATH, switches: "relative" },
    "select-object": {
      switches: "unique",
      values: "first last skip skiplast index property expandproperty",
      unnamed: "property",
    },
    "select-string": {
      switches: "simplematch casesensitive notmatch allmatches list quiet raw",
      values: "pattern context encoding",
      unnamed: "pattern",
      takesPaths: true,
    },
    "set-location": AT_PATH,
    "sort-object": { switches: "descending unique", values: "property", unnamed: "property" },
    "test-path": { ...AT_PATH, values: "pathtype" },
    "where-object": { switches: "eq ne gt ge lt le like notlike match notmatch", unnamed: "property" },
    "write-host": { switches: "nonewline", values: "foregroundcolor", unnamed: "object" },
    "write-output": { unnamed: "inputobject" },
  }),
);
/** Their values are patterns of names, which must not lead to another folder. */
const NAME_PATTERNS = new Set(["filter", "include", "exclude", "name"]);
/** They give files, which the next command of a pipeline could open. */
const GIVES_FILES = new Set(["get-childitem", "get-item"]);

export const isStarterCmdlet = (program: string): boolean => SIGNATURES.has(cmdletOf(program));

/** The parameter that each argument may be for. Undefined if one is not listed. */
function bind(args: readonly string[], signature: Signature): [parameter: string, value: string][] | undefined {
  const switches = signature.switches?.split(" ") ?? [];
  const values = [...(signature.values?.split(" ") ?? []), "erroraction", "ea"];
  if (signature.takesPaths) values.push("path", "literalpath");
  const bound: [string, string][] = [];
  const unnamed: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? "";
    const name = /^-[\p{L}_?-]/u.test(arg) ? arg.slice(1).toLowerCase() : undefined;
    if (name === undefined) unnamed.push(arg);
    else if (values.includes(name) && /^(?!-[\p{L}_?-])./su.test(args[at + 1] ?? ""))
      bound.push([name, args[++at] ?? ""]);
    else if (!switches.includes(name)) return undefined;
  }
  // A list reaches here as separate words, so a word that follows a named path may be another path.
  const named = new Set(bound.map(([name]) => name));
  const startsWithPattern =
    signature.unnamed === "pattern" && !["pattern", "path", "literalpath"].some((name) => named.has(name));
  const rest = signature.takesPaths ? "path" : signature.unnamed;
  if (rest === undefined) return unnamed.length === 0 ? bound : undefined;
  for (const [at, arg] of unnamed.entries()) bound.push([at === 0 && startsWithPattern ? "pattern" : rest, arg]);
  return bound;
}

/**
 * A path with forward slashes, if it can only mean the file that it seems to. A colon may name the environment or the
 * registry, `~` a home or a short name, and Windows drops a dot or a space at the end of a name.
 */
function asFilePath(written: string): string | undefined {
  const slashed = written.replaceAll("\\", "/");
  const hasDrive = /^[a-z]:\//i.test(slashed) && path.isAbsolute(slashed);
  const names = (hasDrive ? slashed.slice(2) : slashed).replace(/^(\.{1,2}(\/|$))*/, "");
  return /[:~`]|[. ](\/|$)|^[+-]/.test(names) ? undefined : slashed;
}

/**
 * The paths that a cmdlet reads or changes to. Undefined if it may do more. `upstream` are the programs before it in
 * its pipeline.
 */
export function pathsOfCmdlet(
  [program = "", ...args]: readonly string[],
  upstream: readonly string[],
): string[] | undefined {
  const cmdlet = cmdletOf(program);
  const signature = SIGNATURES.get(cmdlet);
  const bound = signature && bind(args, signature);
  if (!bound) return undefined;
  const filtersText = cmdlet === "select-string" && !upstream.some((each) => GIVES_FILES.has(cmdletOf(each)));
  if (signature.takesPaths && upstream.length > 0 && !filtersText) return undefined;

  const paths: string[] = [];
  for (const [parameter, value] of bound) {
    if (NAME_PATTERNS.has(parameter) && /[\\/:]|\.\./.test(value)) return undefined;
    if (parameter !== "path" && parameter !== "literalpath") continue;
    // A listing shows only names, so a wildcard at its end is as harmless as listing the folder.
    const written = cmdlet === "get-childitem" ? value.replace(/(?<=^|[\\/])[\w.-]*[*?][\w.*?-]*$/, "") : value;
    const file = asFilePath(written || ".");
    if (file === undefined || (parameter === "path" ? /[*?[]/ : /[*?]/).test(file)) return undefined;
    paths.push(file);
  }
  // With no path, `cd` goes home.
  return /^(set|push)-location$/.test(cmdlet) && paths.length !== 1 ? undefined : paths;
}
