// Reads the part of PowerShell in which the text shows exactly what runs: commands of literal words, and the few other
// statements that everyday scripts put between them. It accepts only what it lists, and gives up on a whole script
// for anything else. A test compares each reading with that of PowerShell's own parser.

import { runsAsCode } from "../bash.ts";
import { type Analysis, literal } from "../command.ts";
import { cmdletOf } from "./names.ts";

const pattern = (...parts: string[]): RegExp => new RegExp(parts.join(""), "iuy");

const BLANK = String.raw`(?:[ \t](?:\x60\r?\n)?)`;
const WORD_END = String.raw`(?=$|[ \t\r\n;|},]|&&)`;
const QUOTED = String.raw`'(?:[^']|'')*'|"[^"$\x60]*"`;
const BARE = String.raw`(?:[\p{L}\p{N}_./\\*?%^!=+-]|@[a-z][\w-]*/)[\p{L}\p{N}_./\\*?%^!=+:@~#\[\]-]*`;

const SPACE = pattern(BLANK, "+");
const BETWEEN_STATEMENTS = pattern(String.raw`[ \t\r\n;]+`);
const STATEMENT_END = pattern(String.raw`[ \t]*(?=$|[\r\n;}]|(?<=[ \t])#)`);
const COMMENT = pattern(String.raw`#[^\r\n]*`);
const OPERATOR = pattern(BLANK, String.raw`*(&&|\|\|?)[ \t\r\n]*`);
const CALL = pattern(String.raw`[&.][ \t]+`);
const WORD = pattern(String.raw`(?:(--[a-z][\w-]*=)?(${QUOTED})|(${BARE}))`, WORD_END);
const COMMA = pattern(String.raw`[ \t]*,[ \t]*`);
/** These join or drop a command's streams, and write no file. */
const STREAM_REDIRECT = pattern(String.raw`(?:[2-6*]>&1|[1-6*]?>[ \t]*\$null)`, WORD_END);
const FILE_REDIRECT = pattern(String.raw`[1-6*]?>>?[ \t]*`);
const ASSIGNMENT = pattern(String.raw`\$env:(\w+)[ \t]*=[ \t]*(${QUOTED}|\d+|\$(?:true|false|null))`);
/** Windows PowerShell 5.1 has no `&&` or `||`, so its scripts test how the last command ended. */
const OPEN_IF = pattern(
  String.raw`if *\( *(?:(?:-not +|! *)?\$\?|\$LASTEXITCODE(?: +-(?:eq|ne|gt) +\d+)?) *\)[ \t\r\n]*\{`,
);
const ELSE = pattern(String.raw`\}[ \t\r\n]*else[ \t\r\n]*\{`);
const CLOSE = pattern(String.raw`\}`);
const RUNS_NOTHING = pattern(
  String.raw`exit(?: +(?:\d+|\$LASTEXITCODE))?|`,
  String.raw`\$(?:ErrorAction|Progress)Preference *= *(['"])(?:Stop|Continue|SilentlyContinue)\1`,
);

/** PowerShell takes typographic quotes and dashes, and every kind of space, for the plain ones. */
const LOOKALIKES = /[\u2013-\u2015\u2018-\u201e]|[^\S \t\r\n]|(?![\t\r\n])\p{Cc}/u;
const KEYWORDS = new Set(
  `assembly base begin break catch class clean command configuration continue data default define do dynamicparam else elseif
   end enum exit filter finally for foreach from function hidden if in inlinescript interface module namespace parallel
   param private process public return sequence static switch throw trap try until using var while workflow`.split(
    /\s+/,
  ),
);
/** With no `&` before it, any other word may start an expression. */
const COMMAND_NAME = /^([a-z_/\\]|\.{1,2}[/\\]|\.[a-z]|7z)/i;
/** These change only how much a program prints, or which of its own modes it is in. */
const HARMLESS_VARIABLE =
  /^(CI|DEBUG|FORCE_COLOR|NO_COLOR|NODE_ENV|TZ|RUST_(BACKTRACE|LOG)|PYTHON(UTF8|UNBUFFERED|IOENCODING|DONTWRITEBYTECODE))$/;
/** The cmdlets whose lists, such as `Name, Length`, are read. What a program gets for one varies with the version. */
const TAKES_LISTS = /^(get-(childitem|content)|(select|sort)-object|select-string|format-(list|table))$/;

function unquote(quoted: string): string {
  return quoted.startsWith("'") ? quoted.slice(1, -1).replaceAll("''", "'") : quoted.replace(/^"|"$/g, "");
}

/**
 * Whether a program could get something other than this one word. Version 5.1 drops an empty word, and does not escape
 * a quote or a last backslash. Every version ends an option at a dot. To a cmdlet, a quoted `-Name` is no parameter.
 */
function mayChange(text: string, isQuoted: boolean): boolean {
  return isQuoted
    ? /^$|"|^\S*\s.*\\$|^-[\p{L}_?][^ ]*$|^--%$/su.test(text)
    : /^-[^-\d.].*[.[]|^--%|^-.*:([^\w/\\]|$)/.test(text);
}

/** Undefined unless the whole script is understood. */
export function readLiteralScript(script: string): Analysis | undefined {
  const analysis: Analysis = { commands: [], nested: [], plain: true };
  let at = 0;
  let openBlocks = 0;

  function take(expected: RegExp): RegExpExecArray | null {
    expected.lastIndex = at;
    const match = expected.exec(script);
    if (match) at = expected.lastIndex;
    return match;
  }

  function readWord(): string | undefined {
    const [written, option = "", quoted, bare] = take(WORD) ?? [];
    const text = bare ?? option + unquote(quoted ?? "");
    return written === undefined || mayChange(text, bare === undefined) ? undefined : text;
  }

  function readProgram(): string | undefined {
    const isCalled = take(CALL) !== null;
    if (!isCalled && !COMMAND_NAME.test(script.slice(at, at + 3))) return undefined;
    const name = readWord();
    // PowerShell expands wildcards in a program's path.
    if (name === undefined || /^[-\d+!]*$|^-|[*?[]/.test(name)) return undefined;
    return isCalled || !KEYWORDS.has(name.toLowerCase()) ? name : undefined;
  }

  function readCommand(isPiped: boolean): boolean {
    const program = readProgram();
    if (program === undefined) return false;
    const words = [program];
    for (let end = at; take(SPACE); end = at) {
      if (take(STREAM_REDIRECT)) continue;
      if (take(FILE_REDIRECT)) {
        const file = readWord();
        if (file === undefined) return false;
        (analysis.outputs ??= []).push(file);
        analysis.plain = false;
        continue;
      }
      let word = readWord();
      if (word === undefined) {
        at = end;
        break;
      }
      words.push(word);
      while (TAKES_LISTS.test(cmdletOf(program)) && !word.startsWith("-") && take(COMMA)) {
        word = readWord();
        if (word === undefined || word.startsWith("-")) return false;
        words.push(word);
      }
    }
    analysis.commands.push({ words: words.map(literal), isPiped });
    return true;
  }

  function readStatement(): boolean {
    if (take(RUNS_NOTHING)) return true;
    const [, name, value = ""] = take(ASSIGNMENT) ?? [];
    if (name !== undefined) {
      const variable = name.toUpperCase();
      (analysis.assigned ??= []).push(variable);
      // Any other could make an allowed program load or run something else, as `PATH` and `NODE_OPTIONS` do.
      if (!HARMLESS_VARIABLE.test(variable) || !/^[\w$*:,=-]*$/.test(unquote(value))) analysis.plain = false;
      return !runsAsCode(`${variable}=`);
    }
    let operator: string | undefined;
    do if (!readCommand(operator === "|")) return false;
    while ((operator = take(OPERATOR)?.[1]));
    return true;
  }

  if (LOOKALIKES.test(script)) return undefined;
  for (take(BETWEEN_STATEMENTS); at < script.length; take(BETWEEN_STATEMENTS)) {
    // A comment can be a directive, such as `#requires`.
    if (take(COMMENT)) analysis.plain = false;
    else if (take(OPEN_IF)) openBlocks++;
    else if (openBlocks > 0 && take(ELSE)) continue;
    else if (openBlocks > 0 && take(CLOSE)) openBlocks--;
    else if (!readStatement() || !take(STATEMENT_END)) return undefined;
  }
  return openBlocks === 0 ? analysis : undefined;
}
