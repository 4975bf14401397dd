import { homedir } from "node:os";
import path from "node:path";
import { parseEnv } from "node:util";
import { attempt, invalid } from "../base/errors.ts";
import { readText } from "../os/config-text.ts";
import { withHome } from "../os/paths.ts";
import type { Entry, HttpConfig, Input } from "./config.ts";
import { passedOn } from "./other-products.ts";
import type { ProcessConfig } from "./process.ts";

/** `${kind:name}`, `${name}` or either with `:-default`. Any other `${…}` is left for a shell. */
const VARIABLE = /\$\{(?:(\w+):(?!-)([^}]+?)|([A-Za-z_]\w*|\/))(?::-([^}]*))?\}/g;

type Values = Readonly<Record<string, string | null | undefined>>;
type Expand = (text: string) => string;

/** An entry, with the workspace that it is used in. */
export interface EntryInContext {
  entry: Entry;
  /** The workspace's folders. Relative paths and `${workspaceFolder}` mean the entry's own, or else the first. */
  folders: readonly [string, ...string[]];
}

export interface ResolvedConfig {
  transport: ProcessConfig | HttpConfig;
  /** Every value that may be a secret, by the name that it goes under. */
  secrets: Record<string, string>;
}

const folderOf = ({ entry, folders }: EntryInContext): string => entry.folder ?? folders[0];

function predefined(context: EntryInContext): Map<string, string> {
  const folder = folderOf(context);
  return new Map([
    ["workspaceFolder", folder],
    ["workspaceRoot", folder],
    ["CLAUDE_PROJECT_DIR", folder],
    ["workspaceFolderBasename", path.basename(folder)],
    ["userHome", homedir()],
    ["pathSeparator", path.sep],
    ["/", path.sep],
    ...context.folders.map((each) => [`workspaceFolder:${path.basename(each)}`, each] as const),
  ]);
}

function textsOf(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsOf) : [];
}

/** The names of the environment's variables, and the inputs, that an entry reads. */
export function referencesOf(context: EntryInContext): { variables: string[]; inputs: Input[] } {
  const [variables, ids, known] = [new Set<string>(), new Set<string>(), predefined(context)];
  const references = textsOf(context.entry.transport).flatMap((text) => [...text.matchAll(VARIABLE)]);
  for (const [, kind, name = "", bare] of references) {
    if (kind === "input") ids.add(name);
    else if (kind === "env" || (bare && !known.has(bare))) variables.add(bare ?? name);
  }
  return { variables: [...variables], inputs: context.entry.inputs.filter(({ id }) => ids.has(id)) };
}

/** Gives a function that fills in variables. It records in `used` each value from the environment or an input. */
function expander(context: EntryInContext, env: Values, inputs: Values, used: Record<string, string>): Expand {
  const known = predefined(context);
  const expand = (whole: string, kind?: string, named = "", bare?: string, fallback?: string): string => {
    const fixed = known.get(bare ?? `${kind}:${named}`);
    if (fixed !== undefined) return fixed;
    if (kind && kind !== "env" && kind !== "input") throw invalid(`${whole} is not a variable that Code Mode knows.`);
    const name = bare ?? named;
    const value = kind === "input" ? inputs[name] : (env[name] ?? process.env[name]);
    if (typeof value === "string" && (value || fallback === undefined)) return (used[name] = value);
    if (fallback !== undefined) return fallback;
    if (kind === "input")
      throw invalid(`${whole} is not among the file's "inputs", or is invalid there. Add or correct it.`);
    throw invalid(`The variable ${name} is not set. Set it, or give a default as in \${${name}:-value}.`);
  };
  return (text) => text.replace(VARIABLE, expand);
}

export function envFileOf(context: EntryInContext): string | undefined {
  const { envFile } = context.entry.transport;
  return envFile && path.resolve(folderOf(context), withHome(expander(context, {}, {}, {})(envFile)));
}

/** The variables of the entry's `envFile`. */
export function readEnvFile(context: EntryInContext): Values {
  const file = envFileOf(context);
  return file ? parseEnv(readText(file).replaceAll(/\r\n?/g, "\n")) : {};
}

const cwdOf = (context: EntryInContext, written: string | undefined): string =>
  path.resolve(folderOf(context), written ? withHome(written) : (context.entry.startIn ?? ""));

/** An entry's command before the person has been asked for anything. A variable with no value stays as it is written. */
export function commandOf(context: EntryInContext): ProcessConfig | undefined {
  const { transport } = context.entry;
  if (transport.type !== "stdio") return undefined;
  const filler = (env: Values): Expand => {
    const expand = expander(context, env, {}, {});
    return (text) => withHome(text.replace(VARIABLE, (whole) => attempt(() => expand(whole)) ?? whole));
  };
  const fileEnv = readEnvFile(context);
  const env = { ...fileEnv, ...mapValues(transport.env, (value) => value && filler(fileEnv)(value)) };
  const fill = filler(env);
  return {
    ...transport,
    command: fill(transport.command),
    args: transport.args.map(fill),
    cwd: cwdOf(context, fill(transport.cwd ?? "")),
    env: mapValues(env, (value) => value ?? null),
  };
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}

function resolveHttp(config: HttpConfig, expand: Expand): ResolvedConfig {
  const url = URL.parse(expand(config.url));
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid('Its "url" must start with http:// or https://.');
  if (url.username || url.password) throw invalid('Its "url" holds a password. Send that in an Authorization header.');
  const filled = Object.entries(mapValues(config.headers, (value) => expand(value).trim()));
  const headers = Object.fromEntries(filled.filter(([, value]) => value !== ""));
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value))
      throw invalid(`Its header ${JSON.stringify(name)} holds a line break or another character that HTTP forbids.`);
  }
  const [clientId, clientSecret] = [config.oauth.clientId, config.oauth.clientSecret].map((id) => id && expand(id));
  return {
    transport: { ...config, url: url.href, headers, oauth: { ...config.oauth, clientId, clientSecret } },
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
export function resolveTransport(context: EntryInContext, fileEnv: Values, inputs: Values): ResolvedConfig {
  const { transport } = context.entry;
  const used: Record<string, string> = {};
  const expandOuter = expander(context, fileEnv, inputs, used);
  if (transport.type !== "stdio") {
    const resolved = resolveHttp(transport, expandOuter);
    return { ...resolved, secrets: { ...used, ...resolved.secrets } };
  }
  // To many programs an empty variable is not the same as none, as with AWS_PROFILE.
  const given = Object.entries(transport.env).filter(
    ([name, value]) => !(context.entry.product === "Codex" && value === passedOn(name) && !(name in process.env)),
  );
  const own = mapValues(Object.fromEntries(given), (value) => value && expandOuter(value));
  const env = mapValues({ ...fileEnv, ...own }, (value) => value ?? null);
  // Arguments often name a variable that the entry itself sets.
  const expand = expander(context, env, inputs, used);
  const [command, args] = [withHome(expand(transport.command)), transport.args.map(expand).map(withHome)];
  const cwd = cwdOf(context, expand(transport.cwd ?? ""));
  return {
    transport: { ...transport, command, args, cwd, env },
    secrets: { ...used, ...mapValues(env, (value) => value ?? "") },
  };
}
