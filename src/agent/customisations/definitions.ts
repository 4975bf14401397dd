// What skills, command files and agent files say.
import { basename, dirname, relative } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { sliceWhole } from "../../base/text.ts";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import { SKILL_FILE } from "../../policy/home-skills.ts";
import { Header, readMarkdown } from "../instructions/header.ts";
import type { FileKind } from "./places.ts";
import { type ToolFilter, toolFilterOf } from "./vendor-tools.ts";

const MAX_DESCRIPTION_CHARS = 1024;
const MAX_HINT_CHARS = 120;
const MAX_NAME_CHARS = 100;
/** About 20,000 tokens. The model reads the rest of a longer skill from its file. */
const MAX_BODY_CHARS = 80_000;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:-]*$/u;

export const TOML_FILE = /\.toml$/i;

interface Definition {
  /** One word, which can follow a `/`. */
  name: string;
  /** What else it answers to: its file's name, a header's name of several words, or `ship` for `git:ship`. */
  alias: string;
  description: string;
  /** The full path of its file, with links resolved. */
  source: string;
}

/** A skill or a command file. They differ only in where they lie, and in that the model is told of skills. */
export interface Prompt extends Definition {
  kind: "skill" | "command";
  body: string;
  /** Where its relative paths start. */
  folder: string;
  argumentHint: string;
  /** The names that the body has for the first arguments, as in `$issue`. */
  argumentNames: string[];
  /** Whether `$1` stands for an argument. In a skill that was not written for Claude Code, it is the shell's. */
  hasNumberedArguments: boolean;
  /** Its work is meant for a child agent: Claude Code's `context: fork`. */
  isForked: boolean;
  isForModel: boolean;
  isForPerson: boolean;
}

export interface CustomAgent extends Definition {
  kind: "agent";
  instructions: string;
  tools: ToolFilter;
  readOnly: boolean;
  /** As its vendor names them, the preferred one first. See `modelOf`. */
  models: string[];
  /** The most model requests that it may make. */
  maxTurns: number | undefined;
  /** False if the model is not told of it. It can still be named. */
  isForModel: boolean;
}

export interface SourceFile {
  kind: FileKind;
  /** The place that it was found in. */
  root: string;
  path: string;
  real: string;
  text: string;
}

/** A file in a subfolder of commands is `folder:name`, as in Claude Code. */
export function nameFromPath(kind: FileKind, root: string, path: string): string {
  const name = kind === "command" ? relative(root, path).replace(/[\\/]/g, ":") : basename(path);
  if (kind === "skill" && SKILL_FILE.test(name)) return basename(dirname(path));
  return name.replace(/(\.(prompt|agent))?\.(md|toml)$/i, "") || basename(path);
}

function namesOf({ kind, root, path }: SourceFile, header: Header): Pick<Definition, "name" | "alias"> {
  const given = oneLine(header.text("name"), MAX_NAME_CHARS).normalize();
  const onDisk = nameFromPath(kind, root, path)
    .normalize()
    .replace(/[^\p{L}\p{M}\p{N}_.:-]+/gu, "-")
    .replace(/^[.:-]+/, "");
  // Claude Code names a command by its file, and Copilot by its header.
  const prefersGiven = NAME.test(given) && (kind !== "command" || /\.prompt\.md$/i.test(path));
  if (!prefersGiven && !NAME.test(onDisk)) throw new Error("it has no name of letters or digits");
  return prefersGiven ? { name: given, alias: onDisk } : { name: onDisk, alias: given || onDisk.replace(/.*:/, "") };
}

/** Without a description, the first line stands in, as in Claude Code. */
function describe(header: Header, body: string): string {
  const given = [header.text("description"), header.text("when_to_use")].join(" ").trim();
  const paths = header.list("paths") ?? [];
  // It comes first, since a long list of skills cuts each description.
  const scope = paths.length > 0 ? `Only for ${paths.join(", ")}. ` : "";
  return oneLine(scope + (given || (/[^\s#].*/.exec(body)?.[0] ?? "")), MAX_DESCRIPTION_CHARS);
}

/** Copilot's `${input:name}`. A hint or a default may follow the name, after `:` or `|`. */
export function inputNamesIn(body: string): string[] {
  return [...new Set(Array.from(body.matchAll(/\$\{input:([^:|{}\n]{1,100})/g), ([, name = ""]) => name))];
}

function promptOf(
  file: SourceFile,
  kind: Prompt["kind"],
  header: Header,
  body: string,
): Omit<Prompt, keyof Definition> {
  const argumentNames = (header.list("arguments") ?? []).flatMap((names) => names.match(/\w[\w-]*/g) ?? []);
  const implied = [...new Set([...argumentNames, ...inputNamesIn(body)])].map((name) => `[${name}]`).join(" ");
  const hint = header.text("argument-hint");
  return {
    kind,
    body,
    folder: dirname(file.real),
    argumentHint: oneLine(hint || implied, MAX_HINT_CHARS),
    argumentNames,
    hasNumberedArguments: kind === "command" || hint !== "" || /[\\/]\.claude[\\/]/i.test(file.root),
    isForked: header.text("context").toLowerCase() === "fork",
    isForModel: kind === "skill" && !header.flag("disable-model-invocation"),
    isForPerson: header.flag("user-invocable") !== false,
  };
}

/** Only what narrows is read. `permissionMode: bypassPermissions`, a wider sandbox, hooks and servers are not. */
function agentOf(header: Header, instructions: string): Omit<CustomAgent, keyof Definition> {
  const turns = header.text("maxTurns");
  if (turns !== "" && !/^[1-9]\d*$/.test(turns)) throw new Error('"maxTurns" is not a whole number above 0');
  const { filter, isShellLimited } = toolFilterOf(header.list("tools"), header.list("disallowedTools") ?? []);
  return {
    kind: "agent",
    instructions,
    tools: filter,
    readOnly:
      isShellLimited ||
      /^read[-_ ]?only$/i.test(header.text("sandbox_mode")) ||
      /^plan$/i.test(header.text("permissionMode")) ||
      header.flag("readonly") === true,
    models: header.list("model") ?? [],
    maxTurns: turns === "" ? undefined : Number(turns),
    isForModel: !(header.flag("disable-model-invocation") ?? header.flag("infer") === false),
  };
}

async function readToml(text: string): ReturnType<typeof readMarkdown> {
  const { parseToml, TomlError } = await import("../../base/toml.ts");
  try {
    const header = Header.of(parseToml(text.replace(/\r\n?/g, "\n")));
    return { header, body: header.text("developer_instructions") };
  } catch (error) {
    const [cause = ""] = messageOf(error)
      .replace(/^Invalid TOML document: /, "")
      .split(/\.?\n/);
    const line = error instanceof TomlError ? ` at line ${error.line}` : "";
    throw new Error(`it is not valid TOML${line}: ${cause}`, { cause: error });
  }
}

/** Throws an error whose message says, as a clause, what is wrong with the file. */
export async function parseDefinition(file: SourceFile): Promise<Prompt | CustomAgent> {
  const { kind, path, real, text } = file;
  const isToml = TOML_FILE.test(path);
  const { header, body: untrimmed, fault } = await (isToml ? readToml(text) : readMarkdown(text));
  if (fault) throw new Error(fault);
  // A body with no text leaves the description to say what to do.
  let body = untrimmed.trim() || (isToml ? "" : header.text("description"));
  if (body === "") throw new Error(isToml ? 'it has no "developer_instructions"' : "it has no instructions");
  if (body.length > MAX_BODY_CHARS) {
    if (kind !== "skill") throw new Error("its instructions are over the limit of 80,000 characters");
    body = `${sliceWhole(body, 0, MAX_BODY_CHARS)}\n[Cut here. Read ${real} for the rest.]`;
  }
  const definition = { ...namesOf(file, header), description: describe(header, body), source: real };
  return { ...definition, ...(kind === "agent" ? agentOf(header, body) : promptOf(file, kind, header, body)) };
}

/** Names are matched in any letter case. */
export function named<Each extends Definition>(all: readonly Each[], wanted: string): Each | undefined {
  const key = wanted.trim().normalize().toLowerCase();
  return (
    all.find(({ name }) => name.toLowerCase() === key) ?? all.find(({ alias }) => key && alias.toLowerCase() === key)
  );
}
