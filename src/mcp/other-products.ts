// Where other products keep the person's servers, and Codex's entries in our own terms.
import path from "node:path";
import * as z from "zod";
import { invalid, parseInput } from "../base/errors.ts";
import { codexHome } from "../os/home.ts";
import { userFolders } from "../sandbox/user-folders.ts";
import type { EntryOrigin } from "./config.ts";

export type TomlLibrary = typeof import("../base/toml.ts");

export const CODEX_SECTION = "mcp_servers";
/** The longest timeouts that an entry may have. */
export const MAX_SECONDS = { startup: 3600, call: 604_800 };

/** `editorFolder` is VS Code's `User` folder. Only the editor knows where that is, if it is not in its usual place. */
export function otherProductsFiles(editorFolder?: string): EntryOrigin[] {
  const { APPDATA } = process.env;
  const user = editorFolder ?? path.join(APPDATA ?? userFolders(process.env).applications, "Code", "User");
  return [
    { source: path.join(user, "mcp.json"), folder: null, product: "VS Code" },
    { source: path.join(codexHome(), "config.toml"), folder: null, product: "Codex" },
  ];
}

const Texts = z.record(z.string(), z.string());
const CodexEntry = z.looseObject({
  env: z.record(z.string(), z.unknown()).default({}),
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  http_headers: Texts.default({}),
  env_http_headers: Texts.default({}),
  bearer_token_env_var: z.string().optional(),
  startup_timeout_sec: z.number().optional(),
  startup_timeout_ms: z.number().optional(),
  tool_timeout_sec: z.number().optional(),
  required: z.boolean().optional(),
  scopes: z.array(z.string()).optional(),
  oauth: z.object({ client_id: z.string().optional(), callback_port: z.int().optional() }).default({}),
});

/** Never quotes the text, which may hold secrets. */
export function codexServersIn(text: string, source: string, { parseToml, TomlError }: TomlLibrary): unknown {
  try {
    return { servers: parseToml(text, { integersAsBigInt: "asNeeded" })[CODEX_SECTION] ?? {} };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const what = error.message.split("\n")[0]?.replace(/^Invalid TOML document: /, "");
    throw invalid(`${source} is not valid TOML: ${what} on line ${error.line}. Correct it.`);
  }
}

/** The value of a variable or a header that an entry takes from our environment. */
export const passedOn = (variable: string): string => `\${env:${variable}:-}`;

export function fromCodex(fields: unknown, subject: string): Record<string, unknown> {
  const entry = parseInput(CodexEntry, fields, subject);
  const { bearer_token_env_var: token, startup_timeout_ms: startupMs, oauth } = entry;
  // Codex passes on only those that are set.
  const passed = (pairs: string[][]): Record<string, string> =>
    Object.fromEntries(pairs.map(([name = "", variable = name]) => [name, passedOn(variable)]));
  const atMost = (limit: number, seconds?: number): number | undefined => seconds && Math.min(seconds, limit);
  return {
    ...entry,
    env: { ...passed(entry.env_vars.map((name) => [name])), ...entry.env },
    headers: {
      ...entry.http_headers,
      ...passed(Object.entries(entry.env_http_headers)),
      ...(token && { Authorization: `Bearer \${env:${token}}` }),
    },
    oauth: { clientId: oauth.client_id, callbackPort: oauth.callback_port, scopes: entry.scopes },
    startupTimeoutSeconds: atMost(MAX_SECONDS.startup, entry.startup_timeout_sec ?? (startupMs && startupMs / 1000)),
    callTimeoutSeconds: atMost(MAX_SECONDS.call, entry.tool_timeout_sec),
    waitForStart: entry.required,
    // There it says which calls Codex asks about. Here they all ask until the person allows them.
    tools: undefined,
  };
}
