import { readBash } from "./bash.ts";
import { type Command, type ShellDialect, literal, type Analysis, type Source, type Word } from "./command.ts";
import { aliasesOf } from "./powershell/names.ts";
import { readPowerShell } from "./powershell/powershell.ts";
import { QUOTED_CODE } from "./quoted-code.ts";
import { ParseBudget, parseBash } from "./syntax.ts";
import { dialectOf, unwrap } from "./wrappers.ts";

/** Neither Linux nor Windows passes a longer argument to its shell. */
const MAX_LENGTH: Record<ShellDialect, number> = { bash: 131_072, sh: 131_072, powershell: 32_768 };
const MAX_NESTING = 16;
const MAX_NESTED_SCRIPTS = 1000;
/** One command of bare words, which is most of them, needs no parser. */
const BARE_COMMAND = /^[\w./-]+( [\w./:@%+,-][\w./:@%+,=-]*){0,100}$/;

/** Everything that can be told about a command or a script from its text. */
export interface Script {
  /** The commands of a plain script. */
  plain: string[][] | undefined;
  /** The places in `plain` of the PowerShell commands that follow a `|`. */
  piped: Set<number>;
  /** Every command found anywhere, also behind wrappers and in nested scripts. */
  commands: Word[][];
  /** The same commands under PowerShell's other names for them. */
  aliases: Word[][];
  /** Why more may run than `commands` shows. It is a clause that follows "because". */
  doubt: string | undefined;
  /** The pieces of text that could not be parsed. */
  unparsed: string[];
  /** Those of `commands` that run once, and end before any that is listed after them starts. */
  inTurn: Set<Word[]>;
  /** Each command runs only if all before it succeeded, and in the same shell. */
  isChain: boolean;
  assigned: string[];
  otherWords: string[];
  outputs: string[];
}

/** A script's words as they are written, with nothing expanded. It serves to predict needs, never to allow anything. */
export interface ScriptText extends Pick<Script, "otherWords" | "outputs"> {
  /** Every command found anywhere. A wrapper comes before what it wraps. */
  commands: string[][];
}

const PROFILES = [".bash_profile", ".bash_login", ".profile", ".bashrc", ".zshenv", ".zprofile", ".zlogin"];

/** A login shell reads these files, although its script does not name them. */
export function withProfiles(text: ScriptText): ScriptText {
  return { ...text, otherWords: [...PROFILES.map((name) => `~/${name}`), ...text.otherWords] };
}

export function textOf({ commands, otherWords, outputs }: Script): ScriptText {
  return { commands: commands.map((words) => words.map(({ text }) => text)), otherWords, outputs };
}

const notAnalyzed = (doubt: string): Analysis => ({ commands: [], nested: [], plain: false, doubt, unparsed: true });

/** The same script without the spellings that the grammar is known to misread. */
const normalizeLineEnds = (text: string): string => text.replaceAll("\r\n", "\n").replaceAll("\\\n", "");

/** Reads a script or one command, and all that is nested in it. `stdin` counts as a here-document would. */
export async function readScript(start: Source | Command, binDir: string, stdin?: string): Promise<Script> {
  const script: Script = {
    plain: undefined,
    piped: new Set(),
    commands: [],
    aliases: [],
    doubt: undefined,
    unparsed: [],
    inTurn: new Set(),
    isChain: false,
    assigned: [],
    otherWords: [],
    outputs: [],
  };
  const budget = new ParseBudget();
  let scripts = 0;
  let quotesCode = QUOTED_CODE.test(stdin ?? "");
  let evaluates = false;

  async function addSource(source: Source, depth: number): Promise<void> {
    const analysis = await analyze(source, depth);
    script.doubt ??= analysis.doubt;
    script.otherWords.push(...(analysis.otherWords ?? []));
    script.assigned.push(...(analysis.assigned ?? []));
    script.outputs.push(...(analysis.outputs ?? []));
    quotesCode ||= analysis.quotesCode ?? false;
    evaluates ||= analysis.evaluates ?? false;
    if (quotesCode && evaluates) script.doubt ??= "the shell may run quoted text in the script";
    if (depth === 0 && analysis.plain && !analysis.doubt && analysis.commands.length > 0) {
      script.plain = analysis.commands.map(({ words }) => words.map(({ text }) => text));
      script.piped = new Set(analysis.commands.flatMap(({ isPiped }, at) => (isPiped ? at : [])));
    }
    if (depth === 0 && analysis.flow && analysis.nested.length === 0) {
      script.inTurn = new Set(analysis.commands.filter(({ standsAlone }) => standsAlone).map(({ words }) => words));
      script.isChain = analysis.flow === "chain";
    }
    for (const command of analysis.commands) await addCommand(command, source.dialect, depth);
    for (const nested of analysis.nested) await addSource(nested, depth + 1);
    if (!analysis.unparsed) return;
    script.unparsed.push(source.text);
    const text = normalizeLineEnds(source.text);
    if (text !== source.text) await addSource({ ...source, text }, depth + 1);
  }

  async function addCommand(command: Command, dialect: ShellDialect, depth: number): Promise<void> {
    const [program, ...args] = command.words;
    if (!program) return;
    script.commands.push(command.words);
    if (dialect === "powershell")
      script.aliases.push(...aliasesOf(program.text).map((name) => [literal(name), ...args]));
    if (depth > MAX_NESTING) {
      script.doubt ??= `commands are nested more than ${MAX_NESTING} deep`;
      script.unparsed.push(command.words.map(({ text }) => text).join(" "));
      return;
    }
    const { commands = [], nested = [], doubt } = unwrap(command, dialect);
    script.doubt ??= doubt;
    for (const inner of commands) await addCommand(inner, dialect, depth + 1);
    for (const inner of nested) await addSource(inner, depth + 1);
  }

  async function analyze(source: Source, depth: number): Promise<Analysis> {
    const { dialect, text } = source;
    if (text.length > MAX_LENGTH[dialect])
      return notAnalyzed(`the script is longer than ${MAX_LENGTH[dialect]} characters`);
    if (depth > MAX_NESTING) return notAnalyzed(`commands are nested more than ${MAX_NESTING} deep`);
    if (++scripts > MAX_NESTED_SCRIPTS) return notAnalyzed(`the script holds over ${MAX_NESTED_SCRIPTS} others`);
    if (dialect === "powershell") return readPowerShell(text);
    if (BARE_COMMAND.test(text))
      return {
        commands: [{ words: text.split(" ").map(literal), standsAlone: true }],
        nested: [],
        plain: true,
        flow: "chain",
      };

    const parsed = await parseBash(text, budget, binDir);
    if (!parsed) return notAnalyzed("the script is too involved to check");
    return readBash(source, parsed.root, parsed.hasError);
  }

  await ("words" in start ? addCommand(start, "bash", 0) : addSource(start, 0));
  if (stdin === undefined) return script;
  // Whatever runs more than its text shows, such as `sh` or `eval`, may run its input.
  if (script.doubt) {
    const dialects = script.commands.flatMap(([program]) => dialectOf(program?.text ?? "") ?? []);
    for (const dialect of new Set(["dialect" in start ? start.dialect : "bash", ...dialects] as const))
      await addSource({ dialect, text: stdin }, 1);
  }
  return { ...script, plain: undefined };
}

/** Reads a program and its arguments, which no shell will expand. */
export async function readArgv(argv: readonly string[], binDir: string, stdin?: string): Promise<Script> {
  const script = await readScript({ words: argv.map(literal) }, binDir, stdin);
  return { ...script, plain: argv.length > 0 && stdin === undefined ? [[...argv]] : undefined };
}
