// The question that the person answers before a server starts, or to change what it may do.
import { showWord } from "../base/reveal.ts";
import type { Access } from "../protocol/app/access.ts";
import type { McpReview } from "../protocol/app/mcp.ts";
import { describeAccess } from "../protocol/app/questions.ts";
import { AGENT_CAN_CHANGE, confinementWarning, RUN_CONFINED, RUN_UNCONFINED } from "../protocol/app/workspace-code.ts";
import { needsConfirming } from "./answers.ts";
import type { Definition } from "./definitions.ts";
import { referencesOf } from "./variables.ts";

/** For a server that runs the workspace's code. */
export interface SandboxFacts {
  /** Why it belongs in the sandbox, as a clause. */
  why: string;
  /** Why it cannot have one, in sentences. */
  missing: string | undefined;
  /** The settings turn the sandbox off for everything. */
  isOff: boolean;
  held: Access[];
  wanted: Access[];
}

type Choices = McpReview["choices"];
const START: Choices = [{ answer: "start", label: "Start Server" }];
const LET_OUT: Choices = [{ answer: "unconfined", label: RUN_UNCONFINED }];

function factLines(definition: Definition): string[] {
  const { transport } = definition.entry;
  const { variables, inputs } = referencesOf(definition);
  const pairs = (record: object): string[] =>
    Object.entries(record).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const facts: Record<string, (string | undefined)[]> = {
    ...(transport.type === "stdio"
      ? { Command: [transport.command, ...transport.args], Folder: [transport.cwd], Environment: pairs(transport.env) }
      : { URL: [transport.url], Headers: pairs(transport.headers), OAuth: pairs(transport.oauth) }),
    [`Variables from ${showWord(transport.envFile ?? "")}`]: Object.keys(definition.fileEnv),
    "It is given your variables": variables,
    "It asks you for": inputs.map(({ id, default: value }) => (value ? `${id}=${value}` : id)),
  };
  return Object.entries(facts).flatMap(([label, all]) => {
    const words = all.filter((word) => word !== undefined);
    return words.length > 0 ? `${label}: ${words.map(showWord).join(" ")}` : [];
  });
}

export function grantText(access: Access): string {
  if (access.type !== "registry") return showWord(describeAccess(access).text);
  return `${access.manager}'s registry (the first ${access.hosts === 1 ? "host" : `${access.hosts} hosts`} that it connects to)`;
}

function grantLines(grants: readonly Access[], may: string): string[] {
  const byVerb = Map.groupBy(grants, ({ type }) =>
    type === "read" ? "read" : type === "folder" ? "write in" : "reach",
  );
  return Array.from(byVerb, ([verb, some]) => `${may} ${verb}: ${some.map(grantText).join(", ")}`);
}

function effectOf({ entry }: Definition, sandbox: SandboxFacts | undefined): [text: string, choices: Choices] {
  const unconfined = "It runs outside the sandbox, with all of your rights";
  if (entry.transport.type !== "stdio") return ["It receives whatever is passed to its tools.", START];
  if (!sandbox) return [`${unconfined}.`, START];
  const { why, missing, isOff } = sandbox;
  const exposed = `${unconfined}, and ${AGENT_CAN_CHANGE}, because ${why}.`;
  if (isOff) return [`The sandbox mode is danger-full-access. ${exposed}`, START];
  if (missing) return [`No sandbox can run here. ${missing} ${exposed}`, LET_OUT];
  return [confinementWarning(why), [{ answer: "start", label: RUN_CONFINED }, ...LET_OUT]];
}

/** Variables are named, not filled in. */
export function reviewOf(definition: Definition, sandbox: SandboxFacts | undefined): Omit<McpReview, "fingerprint"> {
  const { entry } = definition;
  const owner = entry.folder === null ? (entry.product ? `${entry.product}'s` : "your") : "the workspace's";
  const [effect, choices] = effectOf(definition, sandbox);
  const { held = [], wanted = [] } = sandbox && !sandbox.missing && !sandbox.isOff ? sandbox : {};
  const usable = held.filter(({ type }) => type !== "registry");
  const lines = [
    ...factLines(definition),
    ...grantLines(usable, "It may already"),
    ...grantLines(wanted, "In the sandbox, a yes lets it"),
  ];
  return {
    title: `Start ${owner} MCP server ${entry.name}?`,
    text: [...lines, "", `${effect} It is set up in ${entry.source}.`].join("\n"),
    choices: [...choices, ...(needsConfirming(entry) ? [{ answer: "decline", label: "Leave It Out" } as const] : [])],
  };
}
