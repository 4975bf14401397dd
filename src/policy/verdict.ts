import type { Access } from "../protocol/app/access.ts";

/** How a grant is saved for one MCP server, and for no command. */
export interface ServerGrant {
  name: string;
  allow(): Promise<void>;
}

/** What "Always Allow" would save: a rule for a prefix or a host, a grant for this workspace, or a tool's approval. */
export type AlwaysRule =
  | { prefix: string[]; unconfined: boolean }
  | { access: Access; forServer?: ServerGrant }
  | { tool: string; allow(): Promise<void> };

export interface Verdict {
  kind: "allow" | "ask" | "refuse";
  /** The rule, setting or fact behind it, in a sentence. */
  why: string;
  always?: AlwaysRule | undefined;
  /** Neither an earlier answer nor Guardian can stand in for the person. */
  personOnly?: boolean;
  /** Set where "Allow for This Cell" is on offer, to what it would cover: the cell's ordinary edits, or one tool. */
  cellScope?: string | undefined;
  /** Set for a command that is allowed only since what it discards can be had back, to the paths that it deletes. */
  covered?: readonly string[];
}

export const allow = (why: string): Verdict => ({ kind: "allow", why });
export const ask = (why: string, always?: AlwaysRule): Verdict => ({ kind: "ask", why, always });
export const refuse = (why: string): Verdict => ({ kind: "refuse", why });

export const UNTRUSTED_WORKSPACE = refuse(
  "The workspace is not trusted, so nothing is run or written. Trust it to go on.",
);
export const UNTRUSTED_POLICY =
  "The approval policy is untrusted, so every edit, and every command that no rule allows, asks.";
export const FULL_ACCESS = allow("The sandbox mode is danger-full-access.");

/** The verdict on an edit, from those on each of its paths. It asks for every reason that any of them has. */
export function strictest(verdicts: readonly Verdict[]): Verdict | undefined {
  const asks = verdicts.filter(({ kind }) => kind === "ask");
  if (asks.length === 0) return verdicts[0];
  return {
    kind: "ask",
    why: [...new Set(asks.map(({ why }) => why))].join(" "),
    personOnly: asks.some(({ personOnly }) => personOnly),
    cellScope: asks.every(({ cellScope }) => cellScope) ? asks[0]?.cellScope : undefined,
  };
}
