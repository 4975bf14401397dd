// `/name` at the start of a message, and `$name` anywhere in it.
import { invalid } from "../../base/errors.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { formatExpansion, isExpansion, typedIn } from "../../protocol/app/attachments.ts";
import {
  answersTo,
  BUILTIN_COMMANDS,
  parseSlashCommand,
  qualifiedName,
  type SlashCall,
  type SlashCommand,
} from "../../protocol/app/customisations.ts";
import { MAX_MESSAGE_LENGTH } from "../../protocol/app/turn-methods.ts";
import { textOf, type UserContent } from "../../protocol/content.ts";
import type { CustomisationSource, OfferedCommand } from "../../tools/customisation-source.ts";
import { withoutCode } from "../instructions/markdown.ts";
import { fillIn } from "./arguments.ts";
import type { Contents } from "./contents.ts";
import { named } from "./definitions.ts";
import { libraryOf } from "./library.ts";

const MAX_MENTIONS = 10;
/** Not `$PATH/bin`, `$user->name` or `$count=1`, which are pasted code. */
const MENTION =
  /(?<![^\s("'[])\$([\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_.:-]{0,98}[\p{L}\p{M}\p{N}_])?)(?=[.,;:!?)"'\]]*(?:\s|$))/gu;

/** Sent to the model as plain words, `/plan tidy up` would have it make the changes at once. */
function whyNotSent({ name, argumentHint }: SlashCommand, typed: string): string {
  const cause =
    typed !== "" && argumentHint === "" ? "takes nothing after it" : "works only in the sidebar and in code-mode chat";
  return `/${name} ${cause}. To send this as a message, leave out the slash.`;
}

function offerFiles({ skills, commands }: Contents, workspace: string): OfferedCommand[] {
  return [...skills, ...commands]
    .filter(({ isForPerson }) => isForPerson)
    .map((prompt) => ({
      kind: prompt.kind,
      name: prompt.name,
      description: prompt.description,
      argumentHint: prompt.argumentHint,
      expand: async (typed) => [{ type: "text", text: fillIn(prompt, workspace, typed) }],
    }));
}

/** The commands of one workspace: its skills and command files, then those of the other sources. */
export class SlashCommands {
  readonly #workspace: WorkspaceScope;
  readonly #sources: readonly CustomisationSource[];

  constructor(workspace: WorkspaceScope, sources: readonly CustomisationSource[]) {
    this.#workspace = workspace;
    this.#sources = sources;
  }

  async list(signal: AbortSignal): Promise<SlashCommand[]> {
    const [contents, others] = await Promise.all([
      libraryOf(this.#workspace).current(),
      this.#others(undefined, signal),
    ]);
    const taken = new Set<string>(BUILTIN_COMMANDS.map(({ name }) => name));
    const claim = (name: string): boolean => !taken.has(name.toLowerCase()) && !!taken.add(name.toLowerCase());
    return [...offerFiles(contents, this.#workspace.folder), ...others].flatMap((command) => {
      const name = [command.name, qualifiedName(command)].find(claim);
      const { kind, description, argumentHint } = command;
      return name === undefined ? [] : { kind, name, description, argumentHint };
    });
  }

  /** The message with what it calls attached. One that names nothing known, such as `/tmp` or `$HOME`, stays as it is. */
  async expand(input: UserContent[], signal: AbortSignal): Promise<UserContent[]> {
    const first = typedIn(input);
    if (!first) return input;
    const call = parseSlashCommand(first.text);
    const prose = first.text.includes("$") ? withoutCode(first.text).normalize() : "";
    const mentions = new Set(Array.from(prose.matchAll(MENTION), ([, name]) => name));
    if (!call && mentions.size === 0) return input;

    const contents = await libraryOf(this.#workspace).current();
    const command = call && (await this.#find(call, contents, signal));
    const expanded = command ? await command.expand(call.typed, signal) : [];
    const pieces = command ? [attached(`/${command.name}`, textOf(expanded)), ...expanded.filter(isImage)] : [];
    // In its exact letter case, so that `$HOME` is not the skill `home`.
    const skills = contents.skills.filter(({ name, isForPerson }) => isForPerson && mentions.has(name));
    if (skills.length > MAX_MENTIONS) throw invalid(`A message can call at most ${MAX_MENTIONS} skills.`);
    for (const skill of skills.filter(({ name }) => !(command?.kind === "skill" && command.name === name)))
      pieces.push(attached(`$${skill.name}`, fillIn(skill, this.#workspace.folder)));
    if (textOf(pieces).length > MAX_MESSAGE_LENGTH)
      throw invalid("With what it calls, the message is over 1,000,000 characters. Put long arguments in a file.");
    // A message that is sent again has its earlier expansion attached.
    return [...input.filter((piece) => !isExpansion(piece)), ...pieces];
  }

  async #find(
    { name, typed }: SlashCall,
    contents: Contents,
    signal: AbortSignal,
  ): Promise<OfferedCommand | undefined> {
    const among = (commands: readonly OfferedCommand[], wanted = name): OfferedCommand | undefined =>
      commands.find((each) => answersTo(each, wanted));
    const files = offerFiles(contents, this.#workspace.folder);
    const byAlias = named([...contents.skills, ...contents.commands], name);
    const found = among(files) ?? (byAlias && among(files, byAlias.name)) ?? among(await this.#others(name, signal));
    if (found) return found;
    if (byAlias) throw invalid(`/${name} is only for the model, since its header has "user-invocable: false".`);
    const mistake = contents.mistakeIn("skill", name) ?? contents.mistakeIn("command", name);
    if (mistake) throw invalid(`The message was not sent. ${mistake}`);
    const builtin = BUILTIN_COMMANDS.find((each) => each.name === name.toLowerCase());
    if (builtin) throw invalid(whyNotSent(builtin, typed));
    return undefined;
  }

  async #others(wanted: string | undefined, signal: AbortSignal): Promise<OfferedCommand[]> {
    const lists = this.#sources.map(
      async (source) => (await source.commands?.(this.#workspace.folder, wanted, signal)) ?? [],
    );
    return (await Promise.all(lists)).flat();
  }
}

const attached = (label: string, text: string): UserContent => ({ type: "text", text: formatExpansion(label, text) });
const isImage = ({ type }: UserContent): boolean => type === "image";
