// Finds the commands in a bash syntax tree. The grammar differs from bash in places: it leaves some substitutions as
// text, and splits some words and lines elsewhere. So the tree is checked against the text, and a mismatch sets the
// script's `doubt`.

import { ANY_WORDS, type Command, literal, type Analysis, type Source, type Word } from "./command.ts";
import { findQuotedCode } from "./quoted-code.ts";
import type { BashNode } from "./syntax.ts";
import { groupWords, readWord, substitutionsIn } from "./words.ts";

const PLAIN = new Set(
  `program list pipeline command command_name word number string string_content raw_string concatenation
   && || ; | " $ == =~`.split(/\s+/),
);
const REDIRECTS = new Set(["file_redirect", "heredoc_redirect", "herestring_redirect"]);
const WORD_PARTS = new Set(
  `command_name word number string raw_string ansi_c_string translated_string concatenation simple_expansion expansion
   command_substitution process_substitution arithmetic_expansion brace_expression regex $ == =~`.split(/\s+/),
);
const ENDS_IN_COMMAND = new Set(["list", "pipeline", "negated_command", "redirected_statement"]);
/** Nodes whose children do not cover all of their text. */
const TEXTUAL = new Set(["string", "expansion", "heredoc_redirect"]);
/** Where `sh` is dash, these mean something else, and what follows them may be a command. */
const BASH_ONLY = new Set(["[[", "((", "&>", "&>>", "ansi_c_string"]);
const SEPARATORS = new Set(["&&", "||", "|", "&", ";"]);
const OUT_OF_TURN = new Set(["&", "command_substitution", "process_substitution"]);
/** A command inside only these runs at most once, and not beside another. */
const RUNS_ONCE = new Set(
  "program list pipeline redirected_statement subshell compound_statement if_statement elif_clause else_clause".split(
    " ",
  ),
);

/** Whether the script is one list of commands, joined by `&&`. */
function isChain({ type, children }: BashNode): boolean {
  if (type === "program") return children.length === 1 && children.every(isChain);
  if (["list", "pipeline", "redirected_statement"].includes(type)) return children.every(isChain);
  return ["command", "&&", "|", "file_redirect"].includes(type);
}

/** What runs as a pipeline's first stage. The grammar takes all of `a && b >f` for it, and bash only `b >f`. */
function firstStage(node: BashNode): BashNode {
  const inner = node.type === "list" ? node.children.at(-1) : node.type === "redirected_statement" && node.children[0];
  return inner ? firstStage(inner) : node;
}

export function readBash({ dialect, text: script }: Source, root: BashNode, hasError: boolean): Analysis {
  const analysis: Analysis = { commands: [], nested: [], plain: true, flow: isChain(root) ? "chain" : "inOrder" };
  /** Each command's redirects. The grammar attaches them, and the arguments after them, to the statement around it. */
  const redirectsOf = new Map<BashNode, BashNode[]>();

  const stages = new Set<BashNode>();

  function markUnparsed(): void {
    analysis.unparsed = true;
    doubt("the script does not parse");
  }

  /** `within` lists the types of the nodes around this one, as far as the nearest substitution. */
  function visit(node: BashNode, within: readonly string[]): void {
    const { type, children } = node;
    if (!PLAIN.has(type)) analysis.plain = false;
    if (OUT_OF_TURN.has(type)) analysis.flow = undefined;
    if (stages.has(node)) within = [...within, "stage"];
    if (dialect === "sh" && BASH_ONLY.has(type)) doubt("sh may read bash's syntax in another way");
    if (within.includes("[") && SEPARATORS.has(type)) markUnparsed();

    switch (type) {
      case "comment":
        if (!/^$|(^|[^\\])[ \t;&|(]$|\n$/.test(script.slice(Math.max(0, node.from - 2), node.from))) markUnparsed();
        return;
      case "heredoc_body":
      case "heredoc_start":
      case "heredoc_end":
        return;
      case "raw_string":
      case "ansi_c_string":
        return visitQuoted(node, within);
      case "command_substitution":
        if (/^\s*\$?`/.test(textOf(node))) return expand(textOf(node));
        within = [];
        break;
      case "function_definition":
        doubt("the script defines a function");
        break;
      case "expansion":
        if (textOf(node).endsWith("@P}")) doubt("the script runs the text in a variable");
        break;
      case "variable_assignment":
        if (runsAsCode(textOf(node))) doubt("the script sets a variable that the shell runs");
        (analysis.assigned ??= []).push(/^\w*/.exec(textOf(node))?.[0] ?? "");
        (analysis.otherWords ??= []).push(...wordsIn(node));
        break;
      case "for_statement":
        (analysis.otherWords ??= []).push(...wordsIn(node));
        break;
      case "file_redirect": {
        const isInput = children.some((child) => child.type === "<");
        (analysis[isInput ? "otherWords" : "outputs"] ??= []).push(...wordsIn(node).slice(0, 1));
        break;
      }
      case "pipeline":
        for (const [at, child] of children.entries()) stages.add(at === 0 ? firstStage(child) : child);
        break;
      case "redirected_statement":
        assignRedirects(node);
        break;
      case "heredoc_redirect":
        visitHereDocument(node);
        break;
      case "command":
        visitCommand(node, within);
        break;
      case "declaration_command":
      case "unset_command": {
        const words = groupWords(children).map((group) => readWord(group, script) ?? ANY_WORDS);
        analysis.commands.push({ words: words.with(0, literal(children[0]?.type ?? "")) });
        break;
      }
      case "test_command":
        if (children[0]?.type !== "[") break;
        if (/[^\\]\n/.test(textOf(node))) markUnparsed();
        within = [...within, "["];
    }
    if (children.length === 0) return visitLeaf(node, within);
    if (!TEXTUAL.has(type)) checkGaps(node);
    const inside = within.includes(type) ? within : [...within, type];
    for (const child of children) visit(child, inside);
  }

  function textOf({ from, to }: BashNode): string {
    return script.slice(from, to);
  }

  function wordsIn({ children }: BashNode): string[] {
    const groups = groupWords(children.filter(({ type }) => WORD_PARTS.has(type)));
    return groups.flatMap((group) => readWord(group, script)?.text ?? []);
  }

  function doubt(reason: string): void {
    analysis.doubt ??= reason;
  }

  function expand(text: string): void {
    for (const inner of substitutionsIn(text)) {
      analysis.plain = false;
      analysis.nested.push({ dialect, text: inner });
    }
  }

  function visitLeaf(node: BashNode, within: readonly string[]): void {
    if (node.type === "$(" || node.type === "$((") return;
    const text = textOf(node);
    if (node.type !== "string_content" && node.type !== text) {
      if (/[<>]\(/.test(text) || (text.includes("\n") && !within.includes("expansion"))) markUnparsed();
    }
    expand(text);
  }

  function visitQuoted(node: BashNode, within: readonly string[]): void {
    const text = textOf(node);
    // In these places a single quote does not always quote.
    const unquoting = ["expansion", "subscript", "arithmetic_expansion"];
    if (unquoting.some((type) => within.includes(type))) expand(text);
    if (node.type === "ansi_c_string" && text.slice(2, -1).replace(/\\./gs, "").includes("'")) markUnparsed();
  }

  /** What the grammar skipped between nodes must be what bash skips. */
  function checkGaps({ type, from, to, children }: BashNode): void {
    const blank =
      type === "command" || REDIRECTS.has(type) || type === "redirected_statement" ? /^[ \t]+$/ : /^[ \t\n]+$/;
    let at = type === "program" ? 0 : from;
    const end = type === "program" ? script.length : to;
    for (const next of [...children, { from: end, to: end }]) {
      const gap = script.slice(at, next.from);
      const kept = gap.replaceAll("\\\n", "");
      if (gap && !blank.test(kept) && (kept || !/[ ;&|]/.test(script.charAt(at - 1)))) markUnparsed();
      at = next.to;
    }
  }

  function assignRedirects(statement: BashNode): void {
    const redirects = statement.children.filter(({ type }) => REDIRECTS.has(type));
    let last: BashNode | undefined = statement;
    while (last && ENDS_IN_COMMAND.has(last.type)) last = last.children.findLast(({ type }) => !REDIRECTS.has(type));
    if (last?.type === "command") redirectsOf.set(last, [...redirects, ...(redirectsOf.get(last) ?? [])]);
    else record(redirects.flatMap(argumentsIn), redirects);
  }

  function visitCommand(node: BashNode, within: readonly string[]): void {
    const redirects = [...node.children.filter(({ type }) => REDIRECTS.has(type)), ...(redirectsOf.get(node) ?? [])];
    const own = groupWords(node.children.filter(({ type }) => WORD_PARTS.has(type)));
    const name = own[0]?.map((piece) => textOf(piece)).join("") ?? "";
    if (/["'\\]/.test(name)) analysis.plain = false;
    if (name !== "time" && node.children.some(({ type }) => type === "subshell")) markUnparsed();
    record(
      [...own, ...redirects.flatMap(argumentsIn)],
      redirects,
      within.every((type) => RUNS_ONCE.has(type)),
    );
  }

  function record(groups: BashNode[][], redirects: readonly BashNode[], standsAlone = false): void {
    const words: Word[] = [];
    for (const group of groups.sort((a, b) => (a[0]?.from ?? 0) - (b[0]?.from ?? 0))) {
      const [from, to = 0] = [group[0]?.from, group.at(-1)?.to];
      const isDescriptor = /[<>]/.test(script.charAt(to)) && /^(\d+|\{\w+\})$/.test(script.slice(from, to));
      if (isDescriptor) continue;
      const word = readWord(group, script);
      if (!word) markUnparsed();
      if (!word?.known) analysis.plain = false;
      words.push(word ?? { text: script.slice(from, to), known: false, splits: true });
    }
    const command: Command = { words, standsAlone };
    for (const { type, children } of redirects) {
      const body = children.find((child) => child.type === "heredoc_body");
      if (body) command.input = textOf(body);
      if (type === "herestring_redirect") command.input = readWord(children.slice(-1), script)?.text;
    }
    if (words.length > 0) analysis.commands.push(command);
  }

  /** Finds the body as bash does, from the line after the operator to the line that is the delimiter alone. */
  function visitHereDocument(node: BashNode): void {
    const { children } = node;
    const [start, end] = ["heredoc_start", "heredoc_end"].map((type) => children.find((child) => child.type === type));
    const head = children.findLast(({ type }) => type !== "heredoc_body" && type !== "heredoc_end");
    if (!start || !end || !head) return markUnparsed();
    checkGaps({ ...node, to: head.to, children: children.slice(0, children.indexOf(head) + 1) });
    const written = textOf(start);
    const delimiter = written.replace(/["'\\]/g, "");
    const isQuoted = delimiter !== written;
    const headEnd = script.indexOf("\n", head.to);
    const lineEnd = script.indexOf("\n", end.to);
    const raw = script.slice(headEnd + 1, end.to);
    const body = isQuoted ? raw : raw.replace(/\\./gs, (pair) => (pair === "\\\n" ? "" : pair));
    const stripsTabs = children.some(({ type }) => type === "<<-");
    const lines = body.split("\n").map((line) => (stripsTabs ? line.replace(/^\t+/, "") : line));
    const agrees =
      /^(\\?[\w.!-]+|'[\w. !-]+'|"[\w. !-]+")$/.test(written) &&
      !/[^\\]\n/.test(script.slice(start.to, head.to)) &&
      script.slice(head.to, headEnd).trim() === "" &&
      end.to === (lineEnd < 0 ? script.length : lineEnd) &&
      lines.indexOf(delimiter) === lines.length - 1;
    if (!agrees) markUnparsed();
    if (!isQuoted) expand(body);
  }

  if (hasError || script.includes("$\\\n") || script.includes("\0")) markUnparsed();
  visit(root, []);
  return { ...analysis, ...findQuotedCode(root, script) };
}

/** The words after a redirect's target, which are arguments of the command. */
function argumentsIn({ type, children }: BashNode): BashNode[][] {
  const groups = groupWords(children.filter((child) => WORD_PARTS.has(child.type)));
  if (type === "heredoc_redirect")
    return [...groups, ...children.filter((child) => REDIRECTS.has(child.type)).flatMap(argumentsIn)];
  return children.some((child) => child.type.endsWith("&-")) ? groups : groups.slice(1);
}

/** Whether an assignment is to a variable whose value a shell runs, or that says which file a name runs. */
export function runsAsCode(assignment: string): boolean {
  return /^(PS[0-4]|PROMPT_COMMAND|BASH_ENV|ZDOTDIR|BASH_(ALIASES|CMDS|FUNC_[^=]*))(\+?=|\[)/.test(assignment);
}
