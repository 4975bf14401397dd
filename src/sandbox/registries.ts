// The hosts that a package manager downloads from, so that an install can ask for them together with its cache.
import { join } from "node:path";
import { readSmallFile } from "../os/files.ts";
import { ancestry } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import type { CacheName } from "./caches.ts";
import { leadsToLoopback, parseEndpoint } from "./network/addresses.ts";
import type { Step } from "./programs.ts";
import { packageSettings, type SettingsOwner } from "./tool-settings.ts";

/** A host beyond these is asked for when the command connects to it. */
const MAX_HOSTS = 4;
/**
 * How many hosts each one's default registry has, such as one for the index and one for files. They are the first that
 * an install connects to, so a package's own script, which runs later, still has to ask.
 */
const DEFAULT_HOSTS: Partial<Record<CacheName, number>> = {
  yarn: 2,
  pip: 2,
  uv: 2,
  poetry: 2,
  cargo: 2,
  go: 2,
  gradle: 4,
  composer: 3,
};
const LOCKFILES: Partial<Record<CacheName, string>> = { npm: "package-lock.json", yarn: "yarn.lock", uv: "uv.lock" };
const LOCKED_URL = /\b(?:resolved"?:?|url =|registry =) "(https?:\/\/[^/"]+)/g;

/** Where a package manager is told of its registry. The first of these places that names one decides. */
interface Source {
  option: RegExp;
  variables: RegExp;
  /** In the command's folder, or one around it. */
  projectFiles: string[];
  userFiles: SettingsOwner[];
  /** In a file: what comes before the registry's URL. */
  setting: RegExp;
}

const NPM: Source = {
  option: /^--registry$/,
  variables: /^(p?npm_config_registry|yarn_(npm_)?registry(_server)?)$/i,
  projectFiles: [".npmrc", ".yarnrc", ".yarnrc.yml"],
  userFiles: ["npm", "pnpm", "yarn"],
  setting: /^(registry|npmRegistryServer)[\s=:"']+/,
};
const PIP: Source = {
  option: /^(-i|--index-url|--default-index)$/,
  variables: /^PIP_INDEX_URL$/,
  projectFiles: [],
  userFiles: ["pip"],
  setting: /^index[-_]url[\s=:"']+/,
};
const NONE = /(?!)/;

const SOURCES: Partial<Record<CacheName, Source>> = {
  npm: { ...NPM, projectFiles: [".npmrc"], userFiles: ["npm"] },
  pnpm: { ...NPM, projectFiles: [".npmrc"], userFiles: ["pnpm", "npm"] },
  yarn: NPM,
  bun: NPM,
  pip: PIP,
  uv: {
    ...PIP,
    variables: /^UV_(DEFAULT_INDEX|INDEX_URL)$/,
    projectFiles: ["uv.toml"],
    userFiles: ["uv"],
    setting: /^(index-)?url[\s="']+/,
  },
  cargo: {
    option: /^--index$/,
    variables: NONE,
    projectFiles: [".cargo/config.toml"],
    userFiles: ["cargo"],
    setting: /^registry[\s="']+(sparse\+)?/,
  },
  go: { option: NONE, variables: /^GOPROXY$/, projectFiles: [], userFiles: ["go"], setting: /^GOPROXY=/ },
  maven: { option: NONE, variables: NONE, projectFiles: [], userFiles: ["maven"], setting: /<mirror>[^]*?<url>\s*/ },
};

function configuredUrls({ option, variables, projectFiles, userFiles, setting }: Source, step: Step): string[] {
  const { env, cwd } = step;
  const args = step.args.flatMap((arg) => arg.split(/(?<=^--[\w-]+)=/));
  const files = [
    ...ancestry(cwd).flatMap((folder) => projectFiles.map((name) => join(folder, name))),
    ...userFiles.flatMap((owner) =>
      packageSettings(env)
        [owner].map(({ path }) => path)
        .reverse(),
    ),
  ];
  const url = new RegExp(`${setting.source}(?<url>https?://[^\\s"'<]+)`, "gm");
  const inFile = (file: string): string[] =>
    [
      ...readSmallFile(file)
        .replaceAll(/^[ \t\uFEFF]+|<!--[^]*?-->/gm, "")
        .matchAll(url),
    ].map(({ groups }) => groups?.url ?? "");
  const places = [
    args.filter((_, at) => option.test(args[at - 1] ?? "")),
    Object.entries(env).flatMap(([name, value]) => (variables.test(name) && value ? value : [])),
    ...files.map(inFile),
  ];
  return (places.find((urls) => urls.length > 0) ?? []).flatMap((list) => list.split(/[,|]/));
}

function accessTo(address: string): Access[] {
  const url = URL.parse(address);
  const protocol = url?.protocol === "https:" ? "https" : "http";
  const endpoint = url && /^https?:$/.test(url.protocol) && parseEndpoint(url.host, protocol === "https" ? 443 : 80);
  if (!endpoint) return [];
  const { host, port } = endpoint;
  return [leadsToLoopback(host) ? { type: "port", port } : { type: "network", host, protocol }];
}

function lockedUrls(manager: CacheName, cwd: string): string[] {
  const name = LOCKFILES[manager];
  return name ? Array.from(readSmallFile(join(cwd, name)).matchAll(LOCKED_URL), ([, url = ""]) => url) : [];
}

export function registriesOf(manager: CacheName, step: Step): Access[] {
  const source = SOURCES[manager];
  const configured = source ? configuredUrls(source, step) : [];
  // npm takes a lockfile's packages from the configured registry instead.
  const locked = manager === "npm" && configured.length > 0 ? [] : lockedUrls(manager, step.cwd);
  const named = [...new Set([...configured, ...locked])].slice(0, MAX_HOSTS).flatMap(accessTo);
  return named.length > 0 ? named : [{ type: "registry", manager, hosts: DEFAULT_HOSTS[manager] ?? 1 }];
}
