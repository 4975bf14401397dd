import { messageOf } from "../base/errors.ts";
import { showWord } from "../base/reveal.ts";
import { digest } from "../os/digest.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Entry, InvalidEntry } from "./config.ts";
import type { Confirmation, Confirmations } from "./confirmations.ts";
import { serverPart } from "./names.ts";
import { type EntryInContext, readEnvFile, referencesOf } from "./variables.ts";

const MAX_LISTED = 10;

/** A valid, enabled entry. One from a workspace starts only once it is confirmed. */
export interface Definition extends EntryInContext {
  fileEnv: ReturnType<typeof readEnvFile>;
  /** Changes when an edit makes the entry run another program or reach another address. */
  fingerprint: string;
  /** Set if the person has confirmed this workspace entry as it now reads. Its code may have changed since. */
  confirmation: Confirmation | undefined;
}

export function statusOf(
  { name, source, folder }: Entry | InvalidEntry,
  state: McpServerStatus["state"],
  detail: string | null,
  toolCount = 0,
): McpServerStatus {
  return { name, source, folder, state, toolCount, detail };
}

export function cannotStart({ name, source }: Entry, cause: string): string {
  return `The MCP server ${name} of ${source} did not start. ${cause}`;
}

/**
 * Gives each entry's definition, or a status that says why it is left out. Of two entries with one name the first wins,
 * so pass the user's own first.
 */
export function defineAll(
  entries: (Entry | InvalidEntry)[],
  folders: EntryInContext["folders"],
  isTrusted: boolean,
  confirmations: Confirmations,
): (Definition | McpServerStatus)[] {
  function define(entry: Entry): Definition | McpServerStatus {
    const { name, source, folder, transport } = entry;
    if (entry.disabled || !entry.enabled) return statusOf(entry, "disabled", `It is switched off in ${source}.`);
    // This covers the user's own servers too, since a launcher such as npx runs what it finds in the workspace.
    if (!isTrusted)
      return statusOf(entry, "disabled", "No server starts in Restricted Mode. Trust the workspace to use it.");
    try {
      const fileEnv = readEnvFile({ entry, folders });
      const { inputs } = referencesOf({ entry, folders });
      const fingerprint = digest([source, name, transport, inputs, folder === null ? null : fileEnv]);
      const confirmation = folder === null ? undefined : confirmations.find({ entry, folders, fingerprint });
      return { entry, folders, fileEnv, fingerprint, confirmation };
    } catch (error) {
      return statusOf(entry, "failed", cannotStart(entry, messageOf(error)));
    }
  }

  const normalizedName = ({ name }: Entry | InvalidEntry): string => (serverPart(name) || name).toLowerCase();
  const owners = new Map<string, Entry | InvalidEntry>();
  const lookalikes = new Map<string, Entry | InvalidEntry>();
  return entries.map((entry) => {
    const owner = owners.get(entry.name) ?? (entry.folder === null ? undefined : lookalikes.get(normalizedName(entry)));
    if (!owner) owners.set(entry.name, entry);
    if (entry.folder === null) lookalikes.set(normalizedName(entry), entry);
    if ("problem" in entry) return statusOf(entry, "failed", entry.problem);
    if (owner) return statusOf(entry, "disabled", `The server ${owner.name} of ${owner.source} has this name.`);
    return define(entry);
  });
}

/** The first few files, with the workspace's own before those of packages. */
export function firstFiles(files: readonly string[]): string[] {
  const isInstalled = (file: string): number => Number(file.includes("node_modules"));
  const first = files.toSorted((a, b) => isInstalled(a) - isInstalled(b)).slice(0, MAX_LISTED);
  return files.length > MAX_LISTED ? [...first, `and ${files.length - MAX_LISTED} more`] : first;
}

/** The text that the person reads before confirming an entry. Variables are named, not filled in. */
export function reviewText(definition: Definition, code: string[], changed: string[]): string {
  const { transport, source } = definition.entry;
  const { variables, inputs } = referencesOf(definition);
  const pairs = (record: object): string[] => Object.entries(record).map(([name, value]) => `${name}=${value}`);
  const facts: Record<string, (string | undefined)[]> = {
    ...(transport.type === "stdio"
      ? { Command: [transport.command, ...transport.args], Folder: [transport.cwd], Environment: pairs(transport.env) }
      : { URL: [transport.url], Headers: pairs(transport.headers), OAuth: pairs(transport.oauth) }),
    [`Variables from ${showWord(transport.envFile ?? "")}`]: Object.keys(definition.fileEnv),
    "Its code in the workspace": firstFiles(code),
    "Changed since it was last trusted": firstFiles(changed),
    "It is given your variables": variables,
    "It asks you for": inputs.map(({ id, default: value }) => (value ? `${id}=${value}` : id)),
  };
  const lines = Object.entries(facts).flatMap(([label, all]) => {
    const words = all.filter((word) => word !== undefined);
    return words.length > 0 ? `${label}: ${words.map(showWord).join(" ")}` : [];
  });
  const effect =
    transport.type === "stdio"
      ? "It runs outside the sandbox, with all of your rights."
      : "It receives whatever is passed to its tools.";
  return [...lines, "", `${effect} It is set up in ${source}.`].join("\n");
}
