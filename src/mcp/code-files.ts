// Finds the workspace's files that decide what an entry runs. They matter because the agent can write them, and a
// server runs outside the sandbox.

import path from "node:path";
import { digest } from "../os/digest.ts";
import { entryAt } from "../os/files.ts";
import { namesInCommand, programOf, wordsOf } from "./code-names.ts";
import { CodeSearch, type Manifest, manifestIn } from "./code-search.ts";
import { commandOf, type EntryInContext } from "./variables.ts";

const NPM = /^(npm|npx|pnpm|pnpx|yarn|bunx?)$/;
const PYTHON_PROJECT = /^(uv|poetry|pdm)$/;
const PYTHON = /^(python[\d.]*|py)$|\.py$/;
const CHANGES_FOLDER = /^(--directory|--project|--prefix|--cwd|-C)$/;

/** The settings files that each launcher reads, in its folder or one above. */
const SETTINGS: [launcher: RegExp, files: string[]][] = [
  [NPM, [".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml", "node_modules/.bin/node"]],
  [PYTHON_PROJECT, ["pyproject.toml", "uv.toml", "uv.lock", "poetry.toml", ".python-version"]],
  [/^deno$/, ["deno.json", "deno.jsonc"]],
  [/^make$/, ["GNUmakefile", "makefile", "Makefile"]],
  [/^(docker-)?compose$/, ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"]],
];
/** The source files that each launcher compiles. */
const SOURCES = new Map([
  ["go", /\.go$|^go\.(mod|work)$/],
  ["cargo", /\.(rs|toml)$/],
  ["dotnet", /\.(cs|csproj|props|targets)$/],
]);

/** By path, a text that changes whenever that file or folder does. */
export type FileVersions = Record<string, string>;

export interface ServerCode {
  versions: FileVersions;
  stamps: ReadonlyMap<string, string>;
  /** The paths that the launcher itself updates as it starts, such as `.venv`. */
  synced: string[];
}

/** The scripts and binaries of a package that these words run. The rest of its manifest is free to change. */
function commandsFor(words: readonly string[], manifest: Manifest | undefined): string[] {
  const { name, bin = {}, scripts = {} } = manifest ?? {};
  const named = words.map((word) => word.replace(/(?<=.)@.*/, ""));
  const bins = Object.entries(typeof bin === "string" ? { [path.basename(name ?? "")]: bin } : bin);
  return [
    ...Object.entries(scripts).flatMap(([key, script]) =>
      named.includes(key) || named.includes(key.replace(/^(pre|post)/, "")) ? script : [],
    ),
    ...bins.flatMap(([key, file]) => (named.includes(key) || named.includes(name ?? "") ? `node ${file}` : [])),
  ];
}

/** `words`, and those of the package's scripts that they lead to. */
async function withScripts(words: string[], folder: string, search: CodeSearch): Promise<string[]> {
  const manifest = await manifestIn(folder);
  const found = new Set<string>();
  for (let size = -1; size < found.size;) {
    size = found.size;
    for (const command of commandsFor([...words, ...wordsOf([...found])], manifest)) found.add(command);
  }
  if (found.size > 0) search.versions.set(path.join(folder, "package.json"), digest([...found]));
  return [...words, ...wordsOf([...found])];
}

/** Python prefers a module in the folder that it starts from to an installed one, whoever imports it. */
async function notePythonModules(folder: string, search: CodeSearch): Promise<void> {
  for (const entry of search.upFrom(folder).length > 0 ? await search.entriesOf(folder) : []) {
    const module = path.join(folder, entry.name, entry.isFile() ? "" : "__init__.py");
    if (/\.(pyc?|so)$/.test(module) && entryAt(module) && !search.versions.has(module))
      search.versions.set(module, "present");
  }
}

export async function findCode(context: EntryInContext): Promise<ServerCode> {
  const command = commandOf(context);
  if (!command) return { versions: {}, stamps: new Map(), synced: [] };
  const search = new CodeSearch(context.folders);
  const { program, args, env, envFile } = command;
  const given = wordsOf([program, ...args, env.NODE_OPTIONS ?? ""]);
  const cwd = path.resolve(command.cwd, given.find((_, at) => CHANGES_FOLDER.test(given[at - 1] ?? "")) ?? "");
  const places = search.upFrom(cwd);
  const runs = (launcher: RegExp): boolean => given.some((word) => launcher.test(programOf(word)));
  let words = given;
  if (runs(NPM)) for (const folder of places) words = await withScripts(words, folder, search);

  const foldersIn = (list: string | null | undefined): string[] =>
    (list ?? "").split(path.delimiter).map((each) => path.resolve(cwd, each));
  const roots = [...new Set([cwd, path.join(cwd, "src"), ...foldersIn(env.PYTHONPATH)])];
  const bins = /[\\/]/.test(program) ? [command.cwd] : foldersIn(env.PATH ?? process.env.PATH);
  const programs = bins.map((folder) => path.resolve(folder, program)).filter((file) => entryAt(file));
  const synced = (runs(PYTHON_PROJECT) ? places : []).flatMap((folder) =>
    [".venv", "uv.lock"].map((name) => path.join(folder, name)),
  );
  const environments = [...programs.map((file) => path.resolve(file, "../..")), ...synced].filter((folder) =>
    entryAt(path.join(folder, "pyvenv.cfg")),
  );
  const nearby = [
    ...SETTINGS.flatMap(([launcher, files]) => (runs(launcher) ? files : [])),
    ...(runs(NPM) ? words.map((word) => `node_modules/.bin/${path.basename(word).replace(/(?<=.)@.*/, "")}`) : []),
  ];
  const files = [
    ...programs,
    ...(envFile ? [envFile] : []),
    ...places.flatMap((folder) => nearby.map((name) => path.join(folder, name))),
  ];
  const sources = SOURCES.get(programOf(program));
  await Promise.all([
    search.visitNames(namesInCommand(words), cwd, roots),
    ...files.map((file) => search.visitFile(file, roots)),
    ...(runs(NPM) ? words.map((word) => search.visitInstalled(word, cwd)) : []),
    ...environments.map((folder) => search.visitTree(folder)),
    ...(sources && words.includes("run") ? [search.visitTree(cwd, sources)] : []),
  ]);
  if (runs(PYTHON)) {
    const script = words.find((word) => word.endsWith(".py"));
    await notePythonModules(script ? path.dirname(path.resolve(cwd, script)) : cwd, search);
  }
  const versions = Object.fromEntries([...search.versions].sort(([a], [b]) => (a < b ? -1 : 1)));
  return { versions, stamps: search.stamps, synced };
}

/** The paths that are new or changed. A deleted file cannot run, so it does not count. */
export function changedIn(now: FileVersions, before: FileVersions): string[] {
  return Object.keys(now).filter((place) => now[place] !== before[place]);
}
