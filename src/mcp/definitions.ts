import { messageOf } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import { showWord } from "../protocol/app/show-word.ts";
import type { Entry, Problem } from "./config.ts";
import type { Confirmation, Confirmations } from "./confirmations.ts";
import { serverPart } from "./names.ts";
import { type Placed, readEnvFile, referencesOf } from "./variables.ts";

const MAX_LISTED = 10;

/** An entry that could start, once confirmed. */
export interface Definition extends Placed {
  fileEnv: ReturnType<typeof readEnvFile>;
  /** Changes when the entry comes to mean another program or address. */
  fingerprint: string;
  /** For a workspace's entry that the person has confirmed as it now reads. Its code may have changed since. */
  confirmation: Confirmation | undefined;
}

interface Surroundings {
  folders: Placed["folders"];
  isTrusted: boolean;
  confirmations: Confirmations;
}

export function statusOf(
  { name, source, folder }: Entry | Problem,
  state: McpServerStatus["state"],
  detail: string | null,
  toolCount = 0,
): McpServerStatus {
  return { name, source, folder, state, toolCount, detail };
}

export function cannotStart({ name, source }: Entry, cause: string): string {
  return `The MCP server ${name} of ${source} did not start. ${cause}`;
}

function define(entry: Entry, { folders, isTrusted, confirmations }: Surroundings): Definition | McpServerStatus {
  const { name, source, folder, launch } = entry;
  if (entry.disabled || !entry.enabled) return statusOf(entry, "disabled", `It is switched off in ${source}.`);
  // Not even the user's own: a launcher such as npx runs what it finds in the workspace.
  if (!isTrusted)
    return statusOf(entry, "disabled", "No server starts in Restricted Mode. Trust the workspace to use it.");
  try {
    const fileEnv = readEnvFile({ entry, folders });
    const { inputs } = referencesOf({ entry, folders });
    const fingerprint = digest([source, name, launch, inputs, folder === null ? null : fileEnv]);
    const confirmation = folder === null ? undefined : confirmations.find({ entry, folders, fingerprint });
    return { entry, folders, fileEnv, fingerprint, confirmation };
  } catch (error) {
    return statusOf(entry, "failed", cannotStart(entry, messageOf(error)));
  }
}

/** Decides which of `entries` count. Of two with one name the first does, so the user's own come first. */
export function defineAll(entries: (Entry | Problem)[], surroundings: Surroundings): (Definition | McpServerStatus)[] {
  const likeness = ({ name }: Entry | Problem): string => (serverPart(name) || name).toLowerCase();
  const owners = new Map<string, Entry | Problem>();
  const lookalikes = new Map<string, Entry | Problem>();
  return entries.map((entry) => {
    const owner = owners.get(entry.name) ?? (entry.folder === null ? undefined : lookalikes.get(likeness(entry)));
    if (!owner) owners.set(entry.name, entry);
    if (entry.folder === null) lookalikes.set(likeness(entry), entry);
    if ("problem" in entry) return statusOf(entry, "failed", entry.problem);
    if (owner) return statusOf(entry, "disabled", `The server ${owner.name} of ${owner.source} has this name.`);
    return define(entry, surroundings);
  });
}

/** The first few files, with the workspace's own before those of packages. */
export function listed(files: readonly string[]): string[] {
  const isInstalled = (file: string): number => Number(file.includes("node_modules"));
  const first = files.toSorted((a, b) => isInstalled(a) - isInstalled(b)).slice(0, MAX_LISTED);
  return files.length > MAX_LISTED ? [...first, `and ${files.length - MAX_LISTED} more`] : first;
}

/** All that the person agrees to when they confirm an entry. Variables are named, not filled in. */
export function describe(definition: Definition, code: string[], changed: string[]): string {
  const { launch, source } = definition.entry;
  const { variables, inputs } = referencesOf(definition);
  const pairs = (record: object): string[] => Object.entries(record).map(([name, value]) => `${name}=${value}`);
  const facts: Record<string, (string | undefined)[]> = {
    ...(launch.type === "stdio"
      ? { Command: [launch.command, ...launch.args], Folder: [launch.cwd], Environment: pairs(launch.env) }
      : { URL: [launch.url], Headers: pairs(launch.headers), OAuth: pairs(launch.oauth) }),
    [`Variables from ${showWord(launch.envFile ?? "")}`]: Object.keys(definition.fileEnv),
    "Its code in the workspace": listed(code),
    "Changed since it was last trusted": listed(changed),
    "It is given your variables": variables,
    "It asks you for": inputs.map(({ id, default: value }) => (value ? `${id}=${value}` : id)),
  };
  const lines = Object.entries(facts).flatMap(([label, all]) => {
    const words = all.filter((word) => word !== undefined);
    return words.length > 0 ? `${label}: ${words.map(showWord).join(" ")}` : [];
  });
  const effect =
    launch.type === "stdio"
      ? "It runs outside the sandbox, with all of your rights."
      : "It receives whatever is passed to its tools.";
  return [...lines, "", `${effect} It is set up in ${source}.`].join("\n");
}
