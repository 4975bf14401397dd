// Models often wrap a cell in a function and forget to call it, or write it as a module. This makes such a cell run.

import type { AnyNode, ExpressionStatement, Function as FunctionNode, Program } from "acorn";
import { isWorthShowing } from "./last-value.ts";
import { blank, insert, type MappedSource, originOf, SourceError } from "./mapped-source.ts";

/** Rewrites a cell's last statement, a bare expression, so that its value is returned. */
export type ReturnLast = (mapped: MappedSource, last: ExpressionStatement) => MappedSource;

const isFunction = (node: AnyNode | null | undefined): node is AnyNode & FunctionNode =>
  node?.type === "ArrowFunctionExpression" ||
  node?.type === "FunctionExpression" ||
  node?.type === "FunctionDeclaration";

const unexported = (statement: AnyNode): AnyNode | null | undefined =>
  statement.type === "ExportNamedDeclaration" || statement.type === "ExportDefaultDeclaration"
    ? statement.declaration
    : statement;

const PLAIN_VALUE = /^(Literal|TemplateLiteral|ArrayExpression|ObjectExpression)$/;

/** Whether a statement only names a function, a class or a plain value. */
function onlyDeclares(statement: AnyNode): boolean {
  const node = unexported(statement);
  if (node?.type !== "VariableDeclaration") return /^(Function|Class)Declaration$/.test(node?.type ?? "");
  return node.declarations.every(({ init }) => !init || isFunction(init) || PLAIN_VALUE.test(init.type));
}

/** The named function that a statement declares, if it declares one. */
function declaredFunction(statement: AnyNode): [string, FunctionNode][] {
  const node = unexported(statement);
  if (node?.type === "FunctionDeclaration" && node.id) return [[node.id.name, node]];
  const [{ id, init } = {}] = node?.type === "VariableDeclaration" ? node.declarations : [];
  return id?.type === "Identifier" && isFunction(init) ? [[id.name, init]] : [];
}

/** The argument for a wrapper: none, `tools` or `globalThis`. Undefined if its parameters show it to be a helper. */
function argumentFor({ params: [first, second] }: FunctionNode): string | undefined {
  if (!first || first.type === "AssignmentPattern") return "";
  if (second) return undefined;
  if (first.type === "ObjectPattern") return "globalThis";
  return first.type === "Identifier" && first.name === "tools" ? "tools" : undefined;
}

/** Whether this calls one of the cell's own async functions, perhaps with `.then` or `.catch` after it. */
function startsAsyncWork(node: AnyNode, functions: Map<string, FunctionNode>): boolean {
  if (node.type !== "CallExpression") return false;
  const { callee } = node;
  if (callee.type === "MemberExpression") return startsAsyncWork(callee.object, functions);
  return (
    (callee.type === "Identifier" ? functions.get(callee.name)?.async : isFunction(callee) && callee.async) === true
  );
}

/** The function that is evidently the cell's entry point, if the cell declares one and never calls it. */
function uncalledEntry(code: string, statements: AnyNode[], functions: Map<string, FunctionNode>): string | undefined {
  const names = [...functions.keys()];
  if (statements.length === 1 || names.length === 0) return names[0];
  const exported = statements.filter(({ type }) => type === "ExportDefaultDeclaration").flatMap(declaredFunction);
  const idle = statements.every(onlyDeclares);
  const likely = [...exported.map(([name]) => name), ...names.filter((name) => name === "main")];
  if (likely.length === 0 && !idle) return undefined;

  const mentions = new Map(names.map((name) => [name, 0]));
  for (const [word] of code.matchAll(/[\w$]+/g))
    if (mentions.has(word)) mentions.set(word, (mentions.get(word) ?? 0) + 1);
  const unused = names.filter((name) => mentions.get(name) === 1);
  return likely.find((name) => unused.includes(name)) ?? (idle && unused.length === 1 ? unused[0] : undefined);
}

/** If the cell's work is inside a wrapper function, calls it and returns its result, or else its last line's. */
function callWrapper(mapped: MappedSource, statements: AnyNode[], returnLast: ReturnLast): MappedSource {
  const functions = new Map(statements.flatMap(declaredFunction));
  const returning = (start: number, end: number, suffix: string): MappedSource =>
    insert(insert(mapped, mapped.code[end - 1] === ";" ? end - 1 : end, `)${suffix}`), start, ";return (");
  const calling = (name: string, argument: string): MappedSource => ({
    ...mapped,
    code: `${mapped.code}\n;return ${name}(${argument})`,
  });

  const last = statements.at(-1);
  if (last?.type === "ExportDefaultDeclaration") {
    const { declaration: value } = last;
    const wrapper = value.type === "Identifier" ? functions.get(value.name) : isFunction(value) ? value : undefined;
    return returning(last.start, last.end, wrapper ? `(${argumentFor(wrapper) ?? ""})` : "");
  }
  if (last?.type === "ExpressionStatement") {
    const argument = isFunction(last.expression) ? argumentFor(last.expression) : undefined;
    if (argument !== undefined) return returning(last.start, last.end, `(${argument})`);
    if (startsAsyncWork(last.expression, functions)) return returning(last.start, last.end, "");
    const { expression } = last;
    if (expression.type === "UnaryExpression" && expression.operator === "void") {
      const awaited = insert(
        blank(mapped, expression.start, expression.start + "void".length),
        expression.start,
        "await",
      );
      if (startsAsyncWork(expression.argument, functions)) return awaited;
    }
  }

  const name = uncalledEntry(mapped.code, statements, functions) ?? "";
  const wrapper = functions.get(name);
  const argument = wrapper && argumentFor(wrapper);
  if (argument !== undefined) return calling(name, argument);
  return last?.type === "ExpressionStatement" && isWorthShowing(mapped, last) ? returnLast(mapped, last) : mapped;
}

/** Makes a parsed cell fit to be the body of a function: no `import`, no `export`, and no wrapper left uncalled. */
export function toFunctionBody(parsed: MappedSource, { body }: Program, returnLast: ReturnLast): MappedSource {
  let mapped = parsed;
  const statements: AnyNode[] = [];
  for (const node of body) {
    if (node.type === "ImportDeclaration" || ("source" in node && node.source)) {
      throw new SourceError("A cell cannot import.", originOf(mapped, node.start));
    }
    if (node.type === "ExportNamedDeclaration") mapped = blank(mapped, node.start, node.declaration?.start ?? node.end);
    if (node.type === "ExportDefaultDeclaration") {
      mapped = blank(mapped, node.start, mapped.code.indexOf("default", node.start) + "default".length);
    }
    const empty = node.type === "EmptyStatement" || (node.type === "ExportNamedDeclaration" && !node.declaration);
    if (!empty) statements.push(node);
  }
  return callWrapper(mapped, statements, returnLast);
}
