import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { invalid, messageOf, parseInput } from "../base/errors.ts";
import { parseJsonc } from "../base/jsonc.ts";
import { SystemText } from "../tools/arguments.ts";
import { codexServersIn, fromCodex, MAX_SECONDS, type TomlLibrary } from "./other-products.ts";

const MAX_SERVERS = 200;
const SECTIONS = ["servers", "mcpServers"] as const;

const Approval = z.enum(["allow", "ask", "deny"]);
const Value = z.union([SystemText, z.number(), z.boolean()]).transform(String);
/** Null takes away a variable that the server would inherit. */
const Environment = z.record(SystemText, Value.nullable());

const StdioConfig = z.object({
  type: z.literal("stdio"),
  command: SystemText.trim().min(1),
  args: z.array(Value).default([]),
  cwd: SystemText.optional(),
  env: Environment.default({}),
  envFile: SystemText.optional(),
});
const HttpConfig = z.object({
  type: z.enum(["http", "sse"]),
  url: z.string().trim().min(1),
  headers: z.record(z.string(), Value).default({}),
  envFile: SystemText.optional(),
  oauth: z
    .object({
      clientId: z.string().optional(),
      clientSecret: z.string().optional(),
      callbackPort: z.int().min(1).max(65_535).optional(),
      scopes: z.union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(" "))]).optional(),
    })
    .default({}),
});
export type StdioConfig = z.infer<typeof StdioConfig>;
export type HttpConfig = z.infer<typeof HttpConfig>;
/** All that decides which program or address a server is. */
export type TransportConfig = StdioConfig | HttpConfig;

/** Gemini lets a tool's arguments follow its name. */
const Names = z.array(z.string().transform((name) => name.replace(/\(.*$/s, "")));

const Options = z.object({
  approval: Approval.optional(),
  /** Approvals by tool, or the only tools to offer. */
  tools: z
    .union([z.record(z.string(), Approval), z.array(z.string())], {
      error: 'expected "allow", "ask" or "deny" for each tool, or a list of names',
    })
    .default({}),
  /** Other clients' keys for switching single tools off. Ignoring them would switch those tools on. */
  disabledTools: Names.default([]),
  excludeTools: Names.default([]),
  /** Their keys for the only tools to offer. */
  enabledTools: Names.optional(),
  includeTools: Names.optional(),
  trustReadOnly: z.boolean().default(false),
  disabled: z.boolean().default(false),
  enabled: z.boolean().default(true),
  description: z.string().optional(),
  waitForStart: z.boolean().default(false),
  startupTimeoutSeconds: z.number().positive().max(MAX_SECONDS.startup).default(60),
  callTimeoutSeconds: z.number().positive().max(MAX_SECONDS.call).default(3600),
  /** VS Code's key. It puts a server in the sandbox that would otherwise run outside. */
  sandboxEnabled: z.boolean().default(false),
});

const Input = z.object({
  id: z.string(),
  description: z.string().optional(),
  default: Value.optional(),
  password: z.boolean().default(false),
  options: z.array(z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)])).optional(),
});
export type Input = z.infer<typeof Input>;

const Servers = z.record(z.string(), z.unknown()).optional();
const File = z.looseObject({ servers: Servers, mcpServers: Servers, inputs: z.unknown().optional() });
const Inputs = z.object({ inputs: z.array(Input).nullish() });

const TYPES = new Map<string, TransportConfig["type"]>([
  ["stdio", "stdio"],
  ["local", "stdio"],
  ["http", "http"],
  ["streamablehttp", "http"],
  ["sse", "sse"],
]);
const KEYS = [...new Set([Options, StdioConfig, HttpConfig].flatMap(({ shape }) => Object.keys(shape)))];

const TOOL_LISTS = ["disabledTools", "excludeTools", "enabledTools", "includeTools"];

/** Cursor's key, which must not be reported as a misspelt `oauth`. */
const CURSOR_KEY = "auth";

export interface EntryOrigin {
  /** The path of the configuration file. */
  source: string;
  /** The workspace folder whose file that is, or null for the user's own. */
  folder: string | null;
  /** Set for a file of another product's. */
  product?: "VS Code" | "Codex";
  /** Where a program starts if its entry has no `cwd`. Without it, that is the workspace. */
  startIn?: string;
}

export interface Entry extends EntryOrigin, z.infer<typeof Options> {
  name: string;
  /** The top-level key that the entry is under. */
  section: (typeof SECTIONS)[number];
  transport: TransportConfig;
  inputs: Input[];
}

/** An entry, a file's inputs, or a whole file, that cannot be used. */
export interface InvalidEntry extends EntryOrigin {
  name: string;
  problem: string;
}

/** Drops the keys that are null, and gives the lists of tools our spelling, such as for `enabled_tools`. */
function normalizeKeys(fields: Record<string, unknown>, subject: string): Record<string, unknown> {
  const all = new Map<string, unknown>();
  for (const [key, value] of Object.entries(fields)) {
    const list = TOOL_LISTS.find((known) => known.toLowerCase() === key.replace(/[-_]/g, "").toLowerCase());
    if (list && all.has(list)) throw invalid(`Invalid ${subject}. It has "${list}" in two spellings. Keep one.`);
    if (value !== null) all.set(list ?? key, value);
  }
  return Object.fromEntries(all);
}

/** Other clients' keys are ignored, but a misspelt one of ours could drop a `deny` unseen. */
function refuseMisspelt(fields: object, subject: string): void {
  for (const key of Object.keys(fields).filter((each) => !KEYS.includes(each) && each !== CURSOR_KEY)) {
    const meant = KEYS.find((known) => distance(known.toLowerCase(), key.toLowerCase()) <= 1);
    if (meant) throw invalid(`Invalid ${subject}. There is no key "${key}". Write "${meant}".`);
  }
}

function parseTransport(fields: Record<string, unknown>, subject: string): TransportConfig {
  const url = fields.url ?? fields.serverUrl ?? fields.httpUrl;
  if ((url === undefined) === (fields.command === undefined))
    throw invalid(`Invalid ${subject}. Give it either a "command" or a "url".`);
  const given = fields.type ?? (url === undefined ? "stdio" : "http");
  const type = typeof given === "string" && TYPES.get(given.toLowerCase().replace(/[-_\s]/g, ""));
  if (!type) throw invalid(`Invalid ${subject}. type: expected "stdio", "http" or "sse".`);
  return parseInput(type === "stdio" ? StdioConfig : HttpConfig, { ...fields, type, url }, subject);
}

/** Other products start their servers in the workspace, so that is what `.` means in their entries. */
function namesRelativePath(transport: TransportConfig): boolean {
  const words = transport.type === "stdio" ? [transport.command, ...transport.args] : [];
  return words.some((word) => /(^|=)\.\.?([/\\]|$)/.test(word));
}

/** The valid inputs, and one problem for all the others. */
function parseInputs(given: unknown, origin: EntryOrigin): { inputs: Input[]; faults: InvalidEntry[] } {
  try {
    return { inputs: parseInput(Inputs, { inputs: given }, `inputs in ${origin.source}`).inputs ?? [], faults: [] };
  } catch (error) {
    const inputs = Array.isArray(given) ? given.flatMap((each) => Input.safeParse(each).data ?? []) : [];
    const problem = `${messageOf(error)}. The rest of the file is used.`;
    return { inputs, faults: [{ ...origin, name: basename(origin.source), problem }] };
  }
}

/** The entries of one file. Throws if the file as a whole makes no sense. Pass `toml` for a file of Codex's. */
export function parseConfig(text: string, origin: EntryOrigin, toml?: TomlLibrary): (Entry | InvalidEntry)[] {
  const { source } = origin;
  const whole = toml ? codexServersIn(text, source, toml) : parseJsonc(text, source);
  const { servers, mcpServers, inputs: givenInputs, ...rest } = parseInput(File, whole, `file ${source}`);
  if (!servers && !mcpServers && Object.keys(rest).some((key) => key !== "$schema"))
    throw invalid(`${source} has no "servers" or "mcpServers". Put its entries under one of these keys.`);

  const listed = SECTIONS.flatMap((section) =>
    Object.entries({ servers, mcpServers }[section] ?? {}).map(([name, value]) => ({ name, section, value })),
  );
  if (listed.length > MAX_SERVERS) throw invalid(`${source} lists more than ${MAX_SERVERS} servers. Remove some.`);
  const { inputs, faults } = parseInputs(givenInputs, origin);
  const entries = listed.map(({ name, section, value }) => {
    const subject = `entry ${JSON.stringify(name)} in ${source}`;
    try {
      if (!/^\P{C}{1,100}$/u.test(name)) throw invalid(`Invalid ${subject}. Name it with 1 to 100 visible characters.`);
      const given = toml ? fromCodex(value, subject) : parseInput(z.record(z.string(), z.unknown()), value, subject);
      const fields = normalizeKeys(given, subject);
      const transport = parseTransport(fields, subject);
      refuseMisspelt(fields, subject);
      const startIn = origin.product && namesRelativePath(transport) ? undefined : origin.startIn;
      return { ...origin, startIn, ...parseInput(Options, fields, subject), name, section, transport, inputs };
    } catch (error) {
      return { ...origin, name, problem: messageOf(error) };
    }
  });
  return [...entries, ...faults];
}
