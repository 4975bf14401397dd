// The files that a command or its output names. One of them may be newer than the last search, or outside its reach.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { MAY_HOLD_SECRETS } from "./files.ts";

const MAX_FILES = 100;
const MAX_PATH = 1024;
const WORD = /"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;&|<>()=]+)/g;
const CHANGES_FOLDER =
  /\b(?:cd|pushd|(?:set|push)-location(?: -\w*path)?)\s+(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&|)]+))/gi;
/** As `grep`, `rg` and `head` name the file that a line is from. */
const HEADING = /^(?:==> )?((?:[A-Za-z]:\\)?[^\s:][^:\n]{0,1024}?)(?::| <==)/gm;
/** Merely looking at such a path makes Windows sign in to its server. */
const ON_NETWORK = /^[\\/]{2}/;

const captured = (pattern: RegExp, text: string): string[] =>
  Array.from(text.matchAll(pattern), ([, first, second, third]) => first ?? second ?? third ?? "");

const expandHome = (path: string): string =>
  path.replace(/^(~|\$HOME|\$\{HOME\}|\$env:USERPROFILE)(?=[\\/]|$)/i, homedir);

/** A relative path is tried in each folder that the command changes to. */
export function secretFilesNamed(command: string, cwd: string, output: string): string[] {
  const wanted = [...new Set([...captured(WORD, command), ...captured(HEADING, output)])].filter(
    (name) => name.length <= MAX_PATH && MAY_HOLD_SECRETS.test(name.replaceAll("\\", "/")),
  );
  if (wanted.length === 0) return [];
  const folders = [cwd];
  for (const folder of captured(CHANGES_FOLDER, command).slice(0, MAX_FILES))
    folders.push(resolve(folders.at(-1) ?? cwd, expandHome(folder)));
  return wanted
    .slice(0, MAX_FILES)
    .flatMap((name) => folders.map((folder) => resolve(folder, expandHome(name))))
    .filter((file) => !ON_NETWORK.test(file));
}
