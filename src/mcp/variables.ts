import { homedir } from "node:os";
import path from "node:path";
import { parseEnv } from "node:util";
import { attempt, CodeModeError } from "../base/errors.ts";
import { withHome } from "../os/paths.ts";
import { readText } from "./config-file.ts";
import type { Entry, HttpLaunch, Input, StdioLaunch } from "./config.ts";

/** `${kind:name}`, `${name}` or either with `:-default`. Any other `${…}` is left for a shell. */
const VARIABLE = /\$\{(?:(\w+):(?!-)([^}]+?)|([A-Za-z_]\w*|\/))(?::-([^}]*))?\}/g;

type Values = Readonly<Record<string, string | null | undefined>>;

/** An entry in the place where it is used. */
export interface Placed {
  entry: Entry;
  /** The workspace's folders. Relative paths and `${workspaceFolder}` mean the entry's own, or else the first. */
  folders: readonly [string, ...string[]];
}

export interface Resolved {
  launch: (StdioLaunch & { cwd: string }) | HttpLaunch;
  /** Every value that may be a secret, by the name that it goes under. */
  secrets: Record<string, string>;
}

interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: Values;
  envFile: string | undefined;
}

const folderOf = ({ entry, folders }: Placed): string => entry.folder ?? folders[0];
const invalid = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

function predefined(placed: Placed): Map<string, string> {
  const folder = folderOf(placed);
  return new Map([
    ["workspaceFolder", folder],
    ["workspaceRoot", folder],
    ["CLAUDE_PROJECT_DIR", folder],
    ["workspaceFolderBasename", path.basename(folder)],
    ["userHome", homedir()],
    ["pathSeparator", path.sep],
    ["/", path.sep],
    ...placed.folders.map((each) => [`workspaceFolder:${path.basename(each)}`, each] as const),
  ]);
}

function textsOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsOf) : [];
}

/** The names of the environment's variables, and the inputs, that an entry reads. */
export function referencesOf(placed: Placed): { variables: string[]; inputs: Input[] } {
  const [variables, ids, known] = [new Set<string>(), new Set<string>(), predefined(placed)];
  for (const [, kind, name = "", bare] of textsOf(placed.entry.launch).flatMap((text) => [
    ...text.matchAll(VARIABLE),
  ])) {
    if (kind === "input") ids.add(name);
    else if (kind === "env" || (bare && !known.has(bare))) variables.add(bare ?? name);
  }
  return { variables: [...variables], inputs: placed.entry.inputs.filter(({ id }) => ids.has(id)) };
}

/** Notes in `used` each value that comes from the environment or an input. */
function expander(placed: Placed, env: Values, inputs: Values, used: Record<string, string>): (text: string) => string {
  const known = predefined(placed);
  const expand = (whole: string, kind?: string, named = "", bare?: string, fallback?: string): string => {
    const fixed = known.get(bare ?? `${kind}:${named}`);
    if (fixed !== undefined) return fixed;
    if (kind && kind !== "env" && kind !== "input") throw invalid(`${whole} is not a variable that Code Mode knows.`);
    const name = bare ?? named;
    const value = kind === "input" ? inputs[name] : (env[name] ?? process.env[name]);
    if (typeof value === "string" && (value || fallback === undefined)) return (used[name] = value);
    if (fallback !== undefined) return fallback;
    if (kind === "input") throw invalid(`${whole} is not among the file's "inputs". Add it there.`);
    throw invalid(`The variable ${name} is not set. Set it, or give a default as in \${${name}:-value}.`);
  };
  return (text) => text.replace(VARIABLE, expand);
}

function envFileOf(placed: Placed): string | undefined {
  const { envFile } = placed.entry.launch;
  return envFile && path.resolve(folderOf(placed), withHome(expander(placed, {}, {}, {})(envFile)));
}

/** The variables of the entry's `envFile`. */
export function readEnvFile(placed: Placed): Values {
  const file = envFileOf(placed);
  return file ? parseEnv(readText(file).replaceAll(/\r\n?/g, "\n")) : {};
}

const cwdOf = (placed: Placed, written: string | undefined): string =>
  path.resolve(folderOf(placed), written ? withHome(written) : (placed.entry.startIn ?? ""));

/** An entry's command before the person has been asked for anything. A variable with no value stays as it is written. */
export function commandOf(placed: Placed): Command | undefined {
  const { launch } = placed.entry;
  if (launch.type !== "stdio") return undefined;
  const filler = (env: Values): ((text: string) => string) => {
    const expand = expander(placed, env, {}, {});
    return (text) => withHome(text.replace(VARIABLE, (whole) => attempt(() => expand(whole)) ?? whole));
  };
  const fileEnv = readEnvFile(placed);
  const env = { ...fileEnv, ...mapValues(launch.env, (value) => value && filler(fileEnv)(value)) };
  const fill = filler(env);
  return {
    program: fill(launch.command),
    args: launch.args.map(fill),
    cwd: cwdOf(placed, fill(launch.cwd ?? "")),
    env,
    envFile: envFileOf(placed),
  };
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}

function resolveHttp(launch: HttpLaunch, expand: (text: string) => string): Resolved {
  const url = URL.parse(expand(launch.url));
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid('Its "url" must start with http:// or https://.');
  if (url.username || url.password) throw invalid('Its "url" holds a password. Send that in an Authorization header.');
  const headers = mapValues(launch.headers, (value) => expand(value).trim());
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value))
      throw invalid(`Its header ${JSON.stringify(name)} holds a line break or another character that HTTP forbids.`);
  }
  const [clientId, clientSecret] = [launch.oauth.clientId, launch.oauth.clientSecret].map((id) => id && expand(id));
  return {
    launch: { ...launch, url: url.href, headers, oauth: { ...launch.oauth, clientId, clientSecret } },
    secrets: {
      ...Object.fromEntries(url.searchParams),
      // Some services put the key in the path.
      url: /[^/]{20,}/.exec(url.pathname)?.[0] ?? "",
      ...mapValues(headers, (value) => value.replace(/^(Bearer|Basic|Token) +/i, "")),
      ...(clientSecret && { clientSecret }),
    },
  };
}

/** Fills in an entry's variables. */
export function resolveLaunch(placed: Placed, fileEnv: Values, inputs: Values): Resolved {
  const { launch } = placed.entry;
  const used: Record<string, string> = {};
  const expandOuter = expander(placed, fileEnv, inputs, used);
  if (launch.type !== "stdio") {
    const resolved = resolveHttp(launch, expandOuter);
    return { ...resolved, secrets: { ...used, ...resolved.secrets } };
  }
  const env = mapValues(
    { ...fileEnv, ...mapValues(launch.env, (value) => value && expandOuter(value)) },
    (value) => value ?? null,
  );
  // Arguments often name a variable that the entry itself sets.
  const expand = expander(placed, env, inputs, used);
  const [command, args] = [withHome(expand(launch.command)), launch.args.map(expand).map(withHome)];
  const cwd = cwdOf(placed, expand(launch.cwd ?? ""));
  return {
    launch: { ...launch, command, args, cwd, env },
    secrets: { ...used, ...mapValues(env, (value) => value ?? "") },
  };
}
