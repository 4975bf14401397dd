import { messageOf } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import { type Answers, type Confirmation, needsConfirming } from "./answers.ts";
import type { Entry, InvalidEntry } from "./config.ts";
import { serverPart } from "./names.ts";
import { type EntryInContext, readEnvFile, referencesOf } from "./variables.ts";

/** A valid, enabled entry. One from a workspace or another product starts only once it is confirmed. */
export interface Definition extends EntryInContext {
  fileEnv: ReturnType<typeof readEnvFile>;
  /** Changes when an edit makes the entry run another program or reach another address. */
  fingerprint: string;
  /** Set if the person has answered for such an entry as it now reads. */
  confirmation: Confirmation | undefined;
}

export function statusOf(
  { name, source, folder, product }: Entry | InvalidEntry,
  state: McpServerStatus["state"],
  detail: string | null,
): McpServerStatus {
  return { name, source, folder, product: product ?? null, sandbox: null, state, toolCount: 0, promptCount: 0, detail };
}

export function cannotStart({ name, source }: Entry, cause: string): string {
  return `The MCP server ${name} of ${source} did not start. ${cause}`;
}

const servesOurCells = ({ transport }: Entry): boolean =>
  transport.type === "stdio" &&
  /(^|[\s/\\])code-mode\S* mcp( |$)/.test([transport.command, ...transport.args].join(" "));

/**
 * Gives each entry's definition, or a status that says why it is left out. Of two entries with one name the first wins,
 * so pass the user's own first.
 */
export function defineAll(
  entries: (Entry | InvalidEntry)[],
  folders: EntryInContext["folders"],
  isTrusted: boolean,
  answers: Answers,
): (Definition | McpServerStatus)[] {
  function define(entry: Entry): Definition | McpServerStatus {
    const { name, source, folder, transport } = entry;
    if (entry.disabled || !entry.enabled) return statusOf(entry, "disabled", `It is switched off in ${source}.`);
    if (entry.product && servesOurCells(entry))
      return statusOf(entry, "disabled", "It is Code Mode's own server, whose tools a thread has already.");
    // This covers the user's own servers too, since a launcher such as npx runs what it finds in the workspace.
    if (!isTrusted)
      return statusOf(entry, "disabled", "No server starts in Restricted Mode. Trust the workspace to use it.");
    try {
      const fileEnv = readEnvFile({ entry, folders });
      const { inputs } = referencesOf({ entry, folders });
      const fingerprint = digest([source, name, transport, inputs, folder === null ? null : fileEnv]);
      const confirmation = answers.confirmationOf({ entry, folders, fingerprint });
      return { entry, folders, fileEnv, fingerprint, confirmation };
    } catch (error) {
      return statusOf(entry, "failed", cannotStart(entry, messageOf(error)));
    }
  }

  const normalizedName = ({ name }: Entry | InvalidEntry): string => (serverPart(name) || name).toLowerCase();
  const owners = new Map<string, Entry | InvalidEntry>();
  const lookalikes = new Map<string, Entry | InvalidEntry>();
  return entries.map((entry) => {
    const owner =
      owners.get(entry.name) ?? (needsConfirming(entry) ? lookalikes.get(normalizedName(entry)) : undefined);
    if (!owner) owners.set(entry.name, entry);
    if (!needsConfirming(entry)) lookalikes.set(normalizedName(entry), entry);
    if ("problem" in entry) return statusOf(entry, "failed", entry.problem);
    if (owner) return statusOf(entry, "disabled", `The server ${owner.name} of ${owner.source} has this name.`);
    return define(entry);
  });
}
