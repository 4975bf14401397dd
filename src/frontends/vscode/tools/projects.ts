// TypeScript searches only the projects that have an open file, and does not say which it left out.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { parseJson } from "../../../base/errors.ts";
import { listSome } from "../../../base/text.ts";
import { displayPath } from "../../../os/paths.ts";
import { ripgrep } from "../../../tools/files/ripgrep.ts";
import { startWalk } from "../../../tools/files/scope.ts";
import type { ToolContext } from "../../../tools/tool.ts";
import { pathOf, uriOf } from "../documents.ts";
import type { Caveat } from "./results.ts";
import type { LanguageServices, Settled } from "./services.ts";
import { isLoaded, isTypeScript, projectLoaded, SOURCE } from "./typescript.ts";

/** Each opened file may load a project, which takes seconds and memory. */
const MAX_OPENED = 12;
const MAX_PROBED = 2000;

export interface WideSearch<Answer, Result extends Settled<Answer>> {
  /** Asks the service while these files are open too. */
  ask(alongWith: readonly string[]): Promise<Result>;
  /** What a file must hold to belong in the answer: a whole name, or else a part of one in any letter case. */
  sought(first: Result): { text: string; isName: boolean };
  filesIn(answer: Answer): string[];
}

async function filesWith(
  program: string,
  args: string[],
  context: ToolContext,
  signal: AbortSignal,
): Promise<string[]> {
  const found = new Set<string>();
  const kinds = ["--files-with-matches", "--no-messages", "--type=ts", "--type=js", "--glob=!node_modules"];
  for (const root of [context.cwd, ...context.roots]) {
    const walk = await startWalk(program, { root }, context);
    const all = [...kinds, ...walk.flags, "--fixed-strings", ...args, walk.target];
    await ripgrep({ ...walk, args: all, terminator: "\0" }, (file) => found.add(join(root, file)), signal);
  }
  return [...found].filter((path) => SOURCE.test(path) && context.mayReveal(path)).sort();
}

/** Opens as few of these as it takes to have them all in a loaded project. */
async function load(
  services: LanguageServices,
  paths: readonly string[],
  signal: AbortSignal,
): Promise<{ opened: string[]; left: string[] }> {
  const opened: string[] = [];
  const left = paths.slice(MAX_PROBED);
  for (const path of paths.slice(0, MAX_PROBED)) {
    if (await isLoaded(uriOf(path), signal)) continue;
    const document = opened.length < MAX_OPENED && (await services.files.open(path, signal).catch(() => undefined));
    (document && (await projectLoaded(document, signal)) ? opened : left).push(path);
  }
  return { opened, left };
}

function packageOf(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, "package.json")) ? folder : packageOf(folder);
}

function nameOfPackage(folder: string): string | undefined {
  const text = new TextDecoder().decode(readFileSync(join(folder, "package.json")));
  return parseJson(z.object({ name: z.string().min(1) }), text)?.name;
}

/** Runs a search over the whole workspace, after loading each project in which the name occurs. */
export async function searchAllProjects<Answer, Result extends Settled<Answer>>(
  services: LanguageServices,
  search: WideSearch<Answer, Result>,
  context: ToolContext,
  signal: AbortSignal,
): Promise<Result & { caveats: Caveat[] }> {
  const first = await search.ask([]);
  const { text, isName } = search.sought(first);
  if (!isTypeScript(first.document) || text === "") return { ...first, caveats: [] };
  const find = (...args: string[]): Promise<string[]> => filesWith(services.ripgrep, args, context, signal);
  const mentions = await find(isName ? "--word-regexp" : "--ignore-case", `--regexp=${text}`);
  const inAnswer = new Set(search.filesIn(first.answer));
  const missed = mentions.filter((path) => !inAnswer.has(path));
  const { opened, left } = await load(services, missed, signal);
  const result = opened.length > 0 ? await search.ask(opened) : first;

  // A package that imports this one's built files sees another symbol of the same name.
  const own = isName ? packageOf(pathOf(first.document)) : undefined;
  const name = own && nameOfPackage(own);
  const reached = new Set([own, ...search.filesIn(result.answer).map(packageOf)]);
  const apart = new Set(name ? mentions.filter((path) => !reached.has(packageOf(path))) : []);
  const importers =
    apart.size > 0
      ? await find(...[`"${name}"`, `'${name}'`, `"${name}/`, `'${name}/`].map((each) => `--regexp=${each}`))
      : [];
  const unlinked = importers.filter((path) => apart.has(path));

  const list = (paths: string[]): string => listSome(paths.map((path) => displayPath(context.cwd, path)));
  const caveats = [
    left.length > 0 && `${text} also occurs in ${list(left)}, which TypeScript has not loaded. Check with search.`,
    unlinked.length > 0 &&
      `${text} also occurs in ${list(unlinked)}, which may get it from the built files of ${name}. Check with search.`,
  ];
  return { ...result, caveats };
}
