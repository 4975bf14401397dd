// Turns a saved cell's file into plain statements that any host can run, and a cell into such a file. Nothing is
// evaluated here. The parsers are heavy, so this is loaded on demand.

import type { AnyNode, Identifier, Literal } from "acorn";
import { messageOf } from "../../base/errors.ts";
import { insert, LINE_BREAK, type MappedSource, SourceError } from "../../base/source/mapped-source.ts";
import { fromJavaScript, prepareSource } from "../../base/source/prepare.ts";
import { stripTypes } from "../../base/source/typescript.ts";

const DEFAULT = "$default";
const EXPORT_DEFAULT = /^export(?:\s|\/\*[^]*?\*\/|\/\/.*$)*default/m;
/** Calls to a cell's globals that give nothing. */
const ONLY_PRINTS = /^(text|console\.\w+|image|audio|content|notify|store|exit)\s*\(/;

/** A file with no `export` left in it. Every line is where it was. */
export interface ParsedModule {
  /** The top-level statements, each with the comments and space before it. */
  statements: { before: string; code: string; line: number }[];
  /** By exported name: the variable that holds it, and its line. */
  exports: Map<string, { variable: string; line: number }>;
  lineCount: number;
}

export interface SyntaxProblem {
  problem: string;
  line: number | undefined;
}

const nameOf = (node: Identifier | Literal): string => (node.type === "Identifier" ? node.name : String(node.value));

function declaredNames(node: AnyNode): string[] {
  if (node.type === "VariableDeclaration") return node.declarations.flatMap(({ id }) => declaredNames(id));
  if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") return node.id ? [node.id.name] : [];
  return node.type === "Identifier" ? [node.name] : [];
}

/** A statement without its `export`, and the names that it exported, each with its variable. */
function unexport(node: AnyNode, code: string): [code: string, exported: [string, string][]] {
  const breaksUpTo = (end: number): string => code.slice(node.start, end).replace(/./g, "");
  if (node.type === "ExportNamedDeclaration") {
    const { declaration, specifiers } = node;
    if (!declaration)
      return [breaksUpTo(node.end), specifiers.map((each) => [nameOf(each.exported), nameOf(each.local)])];
    const rest = breaksUpTo(declaration.start) + code.slice(declaration.start, node.end);
    return [rest, declaredNames(declaration).map((name) => [name, name])];
  }
  if (node.type !== "ExportDefaultDeclaration") return [code.slice(node.start, node.end), []];
  const afterKeyword = node.start + (EXPORT_DEFAULT.exec(code.slice(node.start))?.[0].length ?? 0);
  const rest = breaksUpTo(afterKeyword) + code.slice(afterKeyword, node.end);
  const [name] = node.declaration.type === "Identifier" ? [] : declaredNames(node.declaration);
  return name ? [rest, [["default", name]]] : [`const ${DEFAULT} =${rest};`, [["default", DEFAULT]]];
}

export function parseModule(text: string, isTypeScript: boolean): ParsedModule | SyntaxProblem {
  const given: MappedSource = { code: text.replace(/^#!.*/, ""), origin: (position) => position };
  try {
    const options = { ecmaVersion: "latest", sourceType: "module", locations: true } as const;
    const [{ code }, { body }] = fromJavaScript(isTypeScript ? stripTypes(given) : given, options);
    const parsed: ParsedModule = {
      statements: [],
      exports: new Map(),
      lineCount: code.trimEnd().split(LINE_BREAK).length,
    };
    for (const [at, node] of body.entries()) {
      const line = node.loc?.start.line ?? 1;
      if (node.type === "ImportDeclaration" || ("source" in node && node.source))
        return { problem: "A saved cell cannot import. It can call another, as tools.NAME(input).", line };
      const [statement, exported] = unexport(node, code);
      parsed.statements.push({ before: code.slice(body[at - 1]?.end ?? 0, node.start), code: statement, line });
      for (const [name, variable] of exported) parsed.exports.set(name, { variable, line });
    }
    return parsed;
  } catch (error) {
    const line = error instanceof SourceError ? error.position?.line : undefined;
    return { problem: `SyntaxError: ${messageOf(error).replace(/ \(\d+:\d+\)$/, "")}`, line };
  }
}

/** Indents each line, unless one may be inside a string, whose value that would change. */
function indent(code: string): string {
  const lines = code.split(/\r?\n/);
  const spansLines = lines.some((line) => line.endsWith("\\") || line.replace(/\\./g, "").split("`").length % 2 === 0);
  return spansLines ? code : lines.map((line) => `  ${line}`.trimEnd()).join("\n");
}

/** The text of a saved cell that does what this cell does. Throws a `SyntaxError`. */
export async function cellAsModule(source: string, description: string): Promise<string> {
  const { code } = await prepareSource(source.replace(/^\s*\/\/\s*@exec:.*/, ""), (mapped, { start }) =>
    ONLY_PRINTS.test(mapped.code.slice(start)) ? mapped : insert(mapped, start, ";return "),
  );
  // The cell may have a variable of that name.
  const parameter = /\binput\b/.test(code) ? "" : "input";
  return `export const description = ${JSON.stringify(description)};

// A JSON Schema for the function's argument.
export const input = { type: "object", properties: {} };

export default async function (${parameter}) {
${indent(code.trim().replace(/^;(?=return )/gm, ""))}
}
`;
}
