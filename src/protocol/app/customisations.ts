import * as z from "zod";

/** What each kind is called, in the order of the list. */
export const CUSTOMISATION_NOUNS = {
  instructions: "instruction file",
  skill: "skill",
  command: "command",
  agent: "agent",
  savedCell: "saved cell",
  hook: "hook",
  mcpServer: "MCP server",
  mcpPrompt: "MCP prompt",
} as const;
export type CustomisationKind = keyof typeof CUSTOMISATION_NOUNS;

/** One thing that was found on disk, and what became of it. */
export const Customisation = z.object({
  kind: z.custom<CustomisationKind>(),
  name: z.string(),
  /** The full path of its file. */
  source: z.string(),
  /** `skipped` is by a rule, as for a duplicate or before a confirmation. `failed` is for a mistake in the file. */
  state: z.enum(["loaded", "skipped", "failed"]),
  /** What it does, if it is loaded. Otherwise why not, with the remedy, in whole sentences. */
  detail: z.string(),
});
export type Customisation = z.infer<typeof Customisation>;

/** What a message can start with, as `/name arguments`. */
export const SlashCommand = z.object({
  kind: z.enum(["builtin", "skill", "command", "savedCell", "mcpPrompt"]),
  name: z.string(),
  description: z.string(),
  /** As in `[file] [focus]`. Empty if there is none. */
  argumentHint: z.string(),
});
export type SlashCommand = z.infer<typeof SlashCommand>;

/** Our own. They act on a client's view of its thread, so each client carries them out itself. */
export const BUILTIN_COMMANDS = [
  { kind: "builtin", name: "new", argumentHint: "", description: "Start a new thread" },
  { kind: "builtin", name: "plan", argumentHint: "[request]", description: "Plan first, and change nothing" },
  { kind: "builtin", name: "compact", argumentHint: "", description: "Summarise the thread to free its context" },
  { kind: "builtin", name: "model", argumentHint: "", description: "Choose the model" },
  { kind: "builtin", name: "undo", argumentHint: "", description: "Undo the changes that wait for review" },
  { kind: "builtin", name: "review", argumentHint: "", description: "Review the thread's changes" },
] as const satisfies SlashCommand[];
export type BuiltinName = (typeof BUILTIN_COMMANDS)[number]["name"];

/** A name with its kind, as in `skill:review`, for a command whose own name is taken. */
export const qualifiedName = ({ kind, name }: SlashCommand): string => `${kind}:${name}`;

export function answersTo(command: SlashCommand, name: string): boolean {
  return [command.name, qualifiedName(command)].some((own) => own.toLowerCase() === name.toLowerCase());
}

export interface SlashCall {
  name: string;
  /** All that follows the name. */
  typed: string;
}

/** Reads a message that starts with `/name`. A path such as `/usr/bin` is none. */
export function parseSlashCommand(text: string): SlashCall | undefined {
  const [whole, name] = /^\s*\/([^\s/\\]{1,200})(?=\s|$)/.exec(text) ?? [];
  return whole && name ? { name: name.normalize(), typed: text.slice(whole.length).trim() } : undefined;
}

const Folder = z.object({ cwd: z.string() });

export const CUSTOMISATION_METHODS = {
  /** All that a thread in `cwd` loads from the person's and the workspace's files, and all that it skips. */
  "customisation/list": { params: Folder, result: z.object({ data: z.array(Customisation) }) },
  /** The commands that `turn/start` and `turn/steer` expand for a thread in `cwd`. Each name is there once. */
  "slashCommand/list": { params: Folder, result: z.object({ data: z.array(SlashCommand) }) },
};
