import { builtin, extend, fill, method } from "./builtins.ts";
import { elementAt, operate, position, slice } from "./operators.ts";
import { fail, type SyntaxNode, parse, splitAt, StarlarkError, stringValue } from "./syntax.ts";
import {
  asInt,
  asKey,
  asList,
  asString,
  bind,
  StepBudget,
  type Callable,
  isTrue,
  itemsOf,
  type Keywords,
  tuple,
  typeOf,
  type Value,
} from "./values.ts";

const MAX_CALL_DEPTH = 50;

interface Scope {
  names: Map<string, Value>;
  outer?: Scope;
}

/** How a statement left its block early. */
type Jump = "break" | "continue" | { returned: Value } | undefined;

/** A function that the program can call. `offset` is where the call is written. */
export type HostFunction = (args: Value[], keywords: Keywords, call: { offset: number; budget: StepBudget }) => void;

const unsupported = (node: SyntaxNode | undefined): never => fail("A rules file cannot use this syntax.", node?.from);
const inside = ({ children }: SyntaxNode): SyntaxNode[] => children.slice(1, -1);

/** Gives an error the position of the innermost node that it propagates through. */
function located(error: unknown, node: SyntaxNode): unknown {
  // The engine's stack runs out on a list that holds itself.
  if (error instanceof RangeError) return new StarlarkError("This value is nested too deeply.", node.from);
  if (error instanceof StarlarkError) error.offset ??= node.from;
  return error;
}

/** Runs a program, whose only effects are its calls of `functions`. Throws a `StarlarkError` for a mistake in it. */
export async function evaluate(source: string, functions: Record<string, HostFunction>): Promise<void> {
  const globals: Scope = { names: new Map() };
  const budget = new StepBudget();
  let callDepth = 0;
  let callOffset = 0;
  for (const [name, hostFunction] of Object.entries(functions)) {
    globals.names.set(name, (args, keywords) => {
      hostFunction(args, keywords, { offset: callOffset, budget });
      return null;
    });
  }

  function run(node: SyntaxNode, scope: Scope): Jump {
    try {
      budget.spend(1);
      return runStatement(node, scope);
    } catch (error) {
      throw located(error, node);
    }
  }

  function runStatement(node: SyntaxNode, scope: Scope): Jump {
    const { children } = node;
    switch (node.name) {
      case "Body":
      case "StatementGroup":
        for (const child of children) {
          const jump = child.name === ":" || child.name === ";" ? undefined : run(child, scope);
          if (jump) return jump;
        }
        return undefined;
      case "ExpressionStatement":
        return void evalTuple(children, scope);
      case "AssignStatement": {
        const [target = [], value = [], chained] = splitAt(children, "AssignOp");
        if (chained) unsupported(node);
        assign(target, evalTuple(value, scope), scope);
        return undefined;
      }
      case "UpdateStatement": {
        const operator = children[1]?.text.slice(0, -1) ?? "";
        const [old, operand] = [evalNode(children[0], scope), evalTuple(children.slice(2), scope)];
        if (operator === "+" && typeOf(old) === "list") extend(old, operand, budget);
        else assign(children.slice(0, 1), operate(operator, old, operand, budget), scope);
        return undefined;
      }
      case "IfStatement":
        for (let at = 0; at < children.length; at += 3) {
          const isElse = children[at]?.name === "else";
          const body = children[at + (isElse ? 1 : 2)];
          if (body && (isElse || isTrue(evalNode(children[at + 1], scope)))) return run(body, scope);
        }
        return undefined;
      case "ForStatement":
        return runLoop(node, scope);
      case "FunctionDefinition": {
        const [, name, parameters] = children;
        const body = children.at(-1);
        if (!name || !parameters || !body || children[0]?.name !== "def") return unsupported(node);
        return void scope.names.set(name.text, makeFunction(name.text, inside(parameters), body, scope));
      }
      case "ReturnStatement":
        return { returned: children.length > 1 ? evalTuple(children.slice(1), scope) : null };
      case "BreakStatement":
        return "break";
      case "ContinueStatement":
        return "continue";
      case "PassStatement":
        return undefined;
      default:
        return unsupported(node);
    }
  }

  function runLoop(node: SyntaxNode, scope: Scope): Jump {
    const [body, ...others] = node.children.filter(({ name }) => name === "Body");
    const [target = [], items = []] = splitAt(inside(node), "in");
    if (!body || others.length > 0) return unsupported(node);
    for (const item of itemsOf(evalTuple(items, scope), budget)) {
      assign(target, item, scope);
      const jump = run(body, scope);
      if (jump === "break") break;
      if (typeof jump === "object") return jump;
    }
    return undefined;
  }

  function assign(targets: SyntaxNode[], value: Value, scope: Scope, unpacks = targets.length > 1): void {
    const [target] = targets;
    if (unpacks) {
      const [names, items] = [splitAt(targets, ","), itemsOf(value, budget)];
      if (names.length !== items.length) fail(`${items.length} values cannot go into ${names.length} names.`);
      names.forEach((name, at) => assign(name, items[at] ?? null, scope));
    } else if (target?.name === "VariableName") {
      scope.names.set(target.text, value);
    } else if (target?.name === "TupleExpression" || target?.name === "ArrayExpression") {
      assign(inside(target), value, scope, true);
    } else if (target?.children[1]?.name === "Subscript") {
      const [whole, index] = [evalNode(target.children[0], scope), evalTuple(inside(target.children[1]), scope)];
      if (whole instanceof Map) whole.set(asKey(index), value);
      else asList(whole)[position(asList(whole), index)] = value;
    } else {
      unsupported(target);
    }
  }

  function makeFunction(name: string, parameterNodes: SyntaxNode[], body: SyntaxNode, outer: Scope): Callable {
    const defaults = new Map<string, Value | undefined>();
    const rest: Record<string, string | undefined> = {};
    for (const [first, ...more] of splitAt(parameterNodes, ",")) {
      if (first?.name !== "VariableName") rest[first?.text ?? ""] = more[0]?.text;
      else defaults.set(first.text, more.at(-2)?.name === "AssignOp" ? evalNode(more.at(-1), outer) : undefined);
    }
    const parameters = [...defaults.keys()];
    return (args, keywords) => {
      budget.spend(parameters.length * (1 + keywords.size));
      const names = new Map<string, Value>();
      if (rest["*"]) names.set(rest["*"], tuple(args.splice(parameters.length)));
      if (rest["**"]) {
        const others = [...keywords].filter(([keyword]) => !defaults.has(keyword) && keywords.delete(keyword));
        names.set(rest["**"], new Map(others));
      }
      const given = bind(name, parameters, args, keywords);
      parameters.forEach((parameter, at) => {
        const value = given[at] === undefined ? defaults.get(parameter) : given[at];
        names.set(parameter, value === undefined ? fail(`${name} needs the argument ${parameter}.`) : value);
      });
      if (body.name !== "Body") return evalNode(body, { names, outer });
      const jump = run(body, { names, outer });
      if (typeof jump === "string") fail(`${name} has a ${jump} outside a loop.`);
      return jump ? jump.returned : null;
    };
  }

  /** One expression, or a tuple of several without brackets. */
  function evalTuple(nodes: SyntaxNode[], scope: Scope): Value {
    return nodes.length === 1 ? evalNode(nodes[0], scope) : tuple(evalList(nodes, scope));
  }

  function evalList(nodes: SyntaxNode[], scope: Scope): Value[] {
    return nodes.filter(({ name }) => name !== ",").map((node) => evalNode(node, scope));
  }

  function evalNode(node: SyntaxNode | undefined, scope: Scope): Value {
    if (!node) return unsupported(node);
    try {
      budget.spend(1);
      return evalExpression(node, scope);
    } catch (error) {
      throw located(error, node);
    }
  }

  function lookUp(name: string, scope: Scope | undefined): Value {
    for (; scope; scope = scope.outer) if (scope.names.has(name)) return scope.names.get(name) ?? null;
    budget.spend(10);
    return builtin(name, budget) ?? fail(`${name} is not defined.`);
  }

  function evalExpression(node: SyntaxNode, scope: Scope): Value {
    const { children, text } = node;
    const child = (at: number): Value => evalNode(children.at(at), scope);
    switch (node.name) {
      case "String":
        return stringValue(budget.charge(text));
      case "FormatString":
        return fill(stringValue(text), (name) => lookUp(name, scope), budget);
      case "Number":
        return Number.isSafeInteger(Number(text)) && !text.includes(".") ? Number(text) : unsupported(node);
      case "Boolean":
        return text === "True";
      case "None":
        return null;
      case "VariableName":
        return lookUp(text, scope);
      case "ParenthesizedExpression":
        return evalTuple(inside(node), scope);
      case "ArrayExpression":
        return evalList(inside(node), scope);
      case "TupleExpression":
        return tuple(evalList(inside(node), scope));
      case "DictionaryExpression":
        return new Map(splitAt(inside(node), ",").map((entry) => evalEntry(entry, scope)));
      case "ArrayComprehensionExpression":
        return evalComprehension(inside(node).slice(1), scope, (inner) => evalNode(children[1], inner));
      case "DictionaryComprehensionExpression":
        return new Map(evalComprehension(inside(node).slice(3), scope, (inner) => evalEntry(inside(node), inner)));
      case "ConditionalExpression":
        return child(isTrue(child(2)) ? 0 : 4);
      case "UnaryExpression":
        if (children[0]?.text === "not") return !isTrue(child(1));
        return operate(children[0]?.text ?? "", 0, asInt(child(1)), budget);
      case "BinaryExpression": {
        const operator = inside(node)
          .map((token) => token.text)
          .join(" ");
        const left = child(0);
        if (operator === "and" || operator === "or") return isTrue(left) === (operator === "or") ? left : child(-1);
        return operate(operator, left, child(-1), budget);
      }
      case "MemberExpression":
        return evalMember(child(0), children.at(-1) ?? node, scope);
      case "CallExpression":
        return evalCall(child(0), node, scope);
      case "LambdaExpression": {
        const parameters = children.find(({ name }) => name === "ParamList")?.children ?? [];
        return makeFunction("lambda", parameters, children.at(-1) ?? node, scope);
      }
      default:
        return unsupported(node);
    }
  }

  function evalEntry([key, colon, value]: SyntaxNode[], scope: Scope): [Value, Value] {
    if (colon?.name !== ":") unsupported(key);
    return [asKey(evalNode(key, scope)), evalNode(value, scope)];
  }

  function evalComprehension<Item>(clauses: SyntaxNode[], outer: Scope, make: (scope: Scope) => Item): Item[] {
    const scope: Scope = { names: new Map(), outer };
    const made: Item[] = [];
    const follow = (at: number): void => {
      if (at >= clauses.length) return void made.push(make(scope));
      if (clauses[at]?.name === "if") return isTrue(evalNode(clauses[at + 1], scope)) ? follow(at + 2) : undefined;
      const keyword = clauses.findIndex(({ name }, index) => index > at && name === "in");
      for (const item of itemsOf(evalNode(clauses[keyword + 1], scope), budget)) {
        assign(clauses.slice(at + 1, keyword), item, scope);
        follow(keyword + 2);
      }
    };
    follow(0);
    return made;
  }

  function evalMember(whole: Value, member: SyntaxNode, scope: Scope): Value {
    if (member.name === "PropertyName") return method(whole, member.text, budget);
    const [index] = inside(member);
    if (index?.name !== "Slice") return elementAt(whole, evalTuple(inside(member), scope), budget);
    const bounds: Value[] = [null];
    for (const part of index.children) {
      if (part.name === ":") bounds.push(null);
      else bounds[bounds.length - 1] = evalNode(part, scope);
    }
    return slice(whole, bounds, budget);
  }

  function evalCall(callee: Value, node: SyntaxNode, scope: Scope): Value {
    if (typeof callee !== "function") return fail(`A value of type ${typeOf(callee)} cannot be called.`);
    let args: Value[] = [];
    const keywords: Keywords = new Map();
    const name = (keyword: string, value: Value): unknown =>
      keywords.has(keyword) ? fail(`${keyword} is given twice.`) : keywords.set(keyword, value);
    for (const parts of splitAt(inside(node.children[1] ?? node), ",")) {
      const [first, second] = parts;
      if (parts.length > 3) unsupported(first);
      const value = evalNode(parts.at(-1), scope);
      if (second?.text === "=") name(first?.text ?? "", value);
      else if (first?.text === "*") args = budget.charge(args.concat(itemsOf(value, budget)));
      else if (first?.text === "**" && value instanceof Map)
        budget.charge(value).forEach((item, key) => name(asString(key), item));
      else if (second) unsupported(first);
      else if (keywords.size > 0) fail("An argument without a name cannot follow one with a name.", first?.from);
      else args.push(value);
    }
    if (++callDepth > MAX_CALL_DEPTH) fail(`Calls are nested more than ${MAX_CALL_DEPTH} deep.`);
    callOffset = node.from;
    const result = callee(args, keywords);
    callDepth--;
    return result;
  }

  for (const statement of await parse(source)) {
    if (run(statement, globals)) fail("This jump is outside a function or a loop.", statement.from);
  }
}
