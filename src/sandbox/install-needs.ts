// Predicts which commands download packages.
import { join, resolve } from "node:path";
import { entriesOf, entryAt, readSmallFile } from "../os/files.ts";
import { cacheFolders, type CacheName } from "./caches.ts";
import { isFirstRun } from "./node-managers.ts";
import { nearest, type Step } from "./programs.ts";

/** Options whose value could be taken for the subcommand. */
const TAKES_VALUE =
  /^(-[CFw]|--(prefix|dir|cwd|filter|workspace|directory|project|registry|manifest-path|cache|python))$/;
const HELP_OR_VERSION = /^(--help|-h|--version)$/;

const starts = (words: string): RegExp => new RegExp(`^(${words.split(", ").join("|")})( |$)`);

/** Each program's cache, and the subcommands that write to it. An empty one stands for the bare program. */
const INSTALLS: Record<string, [CacheName, RegExp]> = {
  npm: ["npm", starts("install, i, in, add, ci, clean-install, install-test, it, update, up, upgrade, dedupe, create")],
  pnpm: [
    "pnpm",
    starts("install, i, add, update, up, upgrade, remove, rm, uninstall, dedupe, fetch, dlx, create, import"),
  ],
  yarn: ["yarn", starts(", install, add, up, upgrade, remove, dedupe, dlx, create")],
  bun: ["bun", starts("install, i, add, update, remove, x, create")],
  deno: ["deno", starts("install, add, cache")],
  pip: ["pip", starts("install, download, wheel")],
  uv: ["uv", starts("sync, add, remove, lock, build, pip (install|sync|compile), tool run")],
  uvx: ["uv", /./],
  poetry: ["poetry", starts("install, sync, add, update, lock")],
  cargo: ["cargo", starts("fetch, add, update, install, vendor, generate-lockfile")],
  go: ["go", starts("get, install, mod (download|tidy|vendor)")],
  // These two fetch their own plugins for any goal, and Gradle takes locks in its home.
  mvn: ["maven", /./],
  gradle: ["gradle", /./],
  composer: ["composer", starts("install, update, require, create-project")],
  dotnet: ["nuget", starts("restore, add")],
};

function lacksCrates({ cwd, env }: Step): boolean {
  const lock = nearest("Cargo.lock", cwd);
  const lockText = readSmallFile(lock ?? "");
  const manifest = readSmallFile(nearest("Cargo.toml", cwd) ?? "");
  const tables = manifest.split(/^(?=\[)/m).filter((table) => /^\[[^\]\n]*dependencies\]/.test(table));
  const wanted = tables.flatMap((table) => [...table.matchAll(/^([\w-]+)\s*=(?!.*\b(path|package)\s*=)/gm)]);
  if (wanted.some(([, name]) => !lockText.includes(`name = "${name}"`))) return true;
  const sources = join(cacheFolders(env).cargo[0] ?? "", "src");
  const unpacked = new Set(entriesOf(sources).flatMap((registry) => entriesOf(join(sources, registry))));
  const locked = [...lockText.matchAll(/name = "(.+)"\r?\nversion = "(.+)"\r?\nsource = "(?:registry|sparse)/g)];
  // The lock also lists the crates of other systems, which are never fetched, so only the direct ones count.
  const direct = locked.filter(([, name]) => wanted.some((match) => match[1] === name));
  return (direct.length > 0 ? direct : locked.slice(0, 1)).some(
    ([, name, version]) => !unpacked.has(`${name}-${version}`),
  );
}

function lacksModules({ cwd, env }: Step): boolean {
  const file = nearest("go.mod", cwd);
  if (!file || entryAt(join(file, "../vendor"))) return false;
  const text = readSmallFile(file);
  const [cache = ""] = cacheFolders(env).go;
  const folderOf = (module: string): string =>
    join(
      cache,
      module.replaceAll(/[A-Z]/g, (c) => `!${c.toLowerCase()}`),
    );
  return [...text.matchAll(/^(?:require)?[ \t]+(\S+) (v\S+)[ \t\r]*$/gm)].some(
    ([, name, version]) => !entryAt(folderOf(`${name}@${version}`)) && !text.includes(`${name} =>`),
  );
}

/** `uv run` installs a project that has no environment yet, what `--with` names, and what a script's header lists. */
function lacksWheels({ args, cwd }: Step): boolean {
  const script = args.find((arg) => arg.endsWith(".py"));
  if (script && /^# dependencies = \[[\s#]*["']/m.test(readSmallFile(resolve(cwd, script)))) return true;
  return args.some((arg) => /^--with(=|$)/.test(arg)) || (!!nearest("pyproject.toml", cwd) && !nearest(".venv", cwd));
}

/** Builds that first download what they lack. One that lacks nothing needs no grant. */
const BUILDS: Record<string, [subcommands: RegExp, lacksPackages: (step: Step) => boolean]> = {
  cargo: [starts("build, b, check, c, test, t, run, r, clippy, bench, doc, tree, metadata, nextest"), lacksCrates],
  go: [starts("build, test, run, vet, generate, list"), lacksModules],
  uv: [starts("run"), lacksWheels],
};

/** The package manager that a command has download something, if any. */
export function installerOf(step: Step): CacheName | undefined {
  const { program, args, cwd } = step;
  if (isFirstRun(step)) return program === "pnpm" ? "pnpm" : "yarn";
  if (args.some((arg) => HELP_OR_VERSION.test(arg))) return undefined;
  const words = args.filter((arg, index) => !/^[-+]/.test(arg) && !TAKES_VALUE.test(args[index - 1] ?? ""));
  if (words.length === 0 && args.includes("-v")) return undefined;
  if (program === "npx") return nearest(join("node_modules/.bin", words[0] ?? ""), cwd) ? undefined : "npm";
  const name = program.replace(/^pip[\d.]+$/, "pip").replace(/^(mvn|gradle)w$/, "$1");
  if (!Object.hasOwn(INSTALLS, name) || (name === "mvn" && isOffline(step))) return undefined;
  const [manager, installs] = INSTALLS[name] ?? [];
  const [builds, lacksPackages] = BUILDS[name] ?? [];
  const subcommand = words.join(" ");
  return installs?.test(subcommand) || (builds?.test(subcommand) && lacksPackages?.(step)) ? manager : undefined;
}

export function isOffline({ program, args }: Step): boolean {
  return args.some((arg) => /^--(offline|no-index)$/.test(arg) || (arg === "-o" && /^mvnw?$/.test(program)));
}
