// What every command may read outside the workspace: the system, and what toolchains need.
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { words } from "../base/word-lists.ts";
import { entriesOf, entryAt, isObserved } from "../os/files.ts";
import { contains, realPath } from "../os/paths.ts";
import { cacheFolders } from "./caches.ts";
import { pathsIn, readUserConfiguration } from "./git-config.ts";
import { type Env, userFolders } from "./user-folders.ts";

/** Not /run, /var or /tmp as a whole, which hold the person's sockets and other programs' data. */
export const SYSTEM_FOLDERS = words(
  process.platform === "darwin"
    ? `/System/Library /System/Cryptexes /System/Volumes/Preboot /System/iOSSupport /Library /Applications /usr /bin /sbin
       /opt /etc /nix /var/select /var/db/timezone /var/db/dyld /var/db/xcode_select_link`
    : `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /gnu/store /run/current-system
       /home/linuxbrew/.linuxbrew /var/lib/dpkg /var/lib/rpm /var/lib/ca-certificates /var/cache/fontconfig`,
);

/** Version managers, what they install, and the files that choose a version. */
const IN_HOME = words(`.nvm .fnm .volta .nodenv .n .bun/bin .bun/install .deno/bin .yarn/releases .config/yarn/global
  .pyenv .rye .conda/envs .pixi/envs .local/pipx .rustup .cargo/env .goenv .gvm .sdkman .jenv .jdks
  .m2/wrapper .gradle/caches .gradle/wrapper .gradle/jdks .rbenv .rvm .rubies .gem/ruby .asdf .proto .ghcup .opam
  .dotnet/tools .nix-profile .node-gyp .tool-versions .nvmrc .node-version .python-version .ruby-version
  Library/Python Library/pnpm Library/Java Library/Android/sdk Android/Sdk`);
/** Where installers put programs. An editor that the desktop started may lack them on its PATH. */
const PROGRAMS_IN_HOME = words(".local/bin .cargo/bin go/bin");
const IN_DATA = words("fnm mise pnpm pipx uv/python uv/tools virtualenvs gem fonts");
/** Programs that a package manager downloads beside its packages. */
const IN_CACHE = words("node/corepack node-gyp ms-playwright puppeteer Cypress electron");
const IN_CONFIG = words("git/ignore git/attributes");

/** Variables that name a toolchain, its libraries or the certificates that it trusts. */
const NAMED_BY = words(`NVM_DIR FNM_DIR VOLTA_HOME N_PREFIX PNPM_HOME COREPACK_HOME NODE_PATH PLAYWRIGHT_BROWSERS_PATH
  PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX PIPX_HOME UV_PYTHON_INSTALL_DIR UV_TOOL_DIR PIP_FIND_LINKS RUSTUP_HOME GOROOT
  JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME ANDROID_HOME ANDROID_SDK_ROOT FLUTTER_ROOT DOTNET_ROOT RBENV_ROOT GEM_HOME
  GEM_PATH ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR VCPKG_ROOT CUDA_HOME DEVELOPER_DIR SDKROOT CMAKE_PREFIX_PATH
  PKG_CONFIG_PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CURL_CA_BUNDLE
  REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO HOMEBREW_PREFIX`);
const NAMED_BY_GIT = words(`core.excludesfile core.attributesfile core.hookspath commit.template init.templatedir
  http.sslcainfo`);

/** What the programs in a `bin` folder load from beside it. */
const BESIDE_PROGRAMS = words("lib lib64 libexec include");
const MAX_LINKED_PROGRAMS = 500;

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => contains(folder, path));

/**
 * What the programs in a folder need. An installation, such as a JDK, is needed whole. But `bin` may also be part of a
 * project or of the home folder, whose other files are private.
 */
function neededBy(programs: string, home: string): string[] {
  const packages = /^.*?\/node_modules(?=\/)/.exec(programs)?.[0];
  if (packages) return [programs, packages];
  if (!/^(s?bin|condabin)$/.test(basename(programs))) return [programs];
  const prefix = dirname(programs);
  const has = (name: string): boolean => entryAt(join(prefix, name)) !== undefined;
  const isShared = contains(prefix, home) || prefix === join(home, ".local") || [".git", ".env"].some(has);
  if (!isShared && BESIDE_PROGRAMS.some(has)) return [programs, prefix];
  return [programs, ...BESIDE_PROGRAMS.map((name) => join(prefix, name))];
}

const linksByFolder = new Map<string, { changed: number | undefined; links: string[] }>();

/** The programs in a folder that are links, as pipx and `npm link` make them. */
function linkedPrograms(folder: string): string[] {
  const changed = entryAt(realPath(folder))?.ctimeMs;
  const known = linksByFolder.get(folder);
  // A plan that is remembered has to see the listing that it rests on.
  if (isObserved()) entriesOf(folder);
  if (known && known.changed === changed) return known.links;
  const links = entriesOf(folder)
    .map((name) => join(folder, name))
    .filter((path) => entryAt(path)?.isSymbolicLink())
    .slice(0, MAX_LINKED_PROGRAMS)
    .filter((link) => !isSystem(realPath(link)) && dirname(realPath(link)) !== realPath(folder))
    .filter((link) => entryAt(realPath(link))?.isFile());
  linksByFolder.set(folder, { changed, links });
  return links;
}

/**
 * The paths, as programs name them, whether or not they exist. `isTrusted` says that no command can have chosen where a
 * path leads.
 */
export function toolchainPaths(env: Env, isTrusted: (path: string) => boolean): string[] {
  const { home, config, data, systemCache, applications } = userFolders(env);
  const listed = (variable: string): string[] =>
    (env[variable]?.split(delimiter) ?? []).filter(isAbsolute).map((path) => resolve(path));
  const programs = [...new Set([...listed("PATH"), ...PROGRAMS_IN_HOME.map((name) => join(home, name))])].filter(
    (folder) => entryAt(folder) && isTrusted(folder),
  );
  const links = programs
    .filter((folder) => !isSystem(folder) || folder === "/usr/local/bin")
    .flatMap(linkedPrograms)
    .filter(isTrusted);
  const linkedFolders = links
    .map((link) => dirname(realPath(link)))
    .filter((path) => /\/(bin$|node_modules\/)/.test(path));
  const realHome = realPath(home);
  const { gradle: _, ...caches } = cacheFolders(env);
  return [
    ...programs,
    ...links,
    ...[...new Set([...programs.map(realPath), ...linkedFolders])]
      .filter((folder) => !isSystem(folder))
      .flatMap((folder) => neededBy(folder, realHome)),
    ...IN_HOME.map((name) => join(home, name)),
    ...IN_DATA.flatMap((name) => [join(data, name), ...(applications === config ? [] : [join(applications, name)])]),
    ...IN_CACHE.map((name) => join(systemCache, name)),
    ...IN_CONFIG.map((name) => join(config, name)),
    ...NAMED_BY.flatMap(listed),
    ...Object.values(caches).flat(),
    ...pathsIn(readUserConfiguration().settings, NAMED_BY_GIT, "/dev/null"),
  ];
}
