import type { AnyNode, ExpressionStatement } from "acorn";
import { LAST_VALUE } from "./last-value-key.ts";
import { insert, type MappedSource } from "./mapped-source.ts";

/** Expressions that nobody writes but for their value. */
const VALUE = /^(Identifier|Literal|TemplateLiteral|(Array|Object|Member|Binary|Unary)Expression)$/;
/** Calls whose result is a handle or a flag, and no finding. */
const BOOKKEEPING = /^(setTimeout|setInterval|store\.delete)\s*\(/;

function isOnlyEffect(node: AnyNode): boolean {
  if (node.type === "UnaryExpression") return node.operator === "delete" || node.operator === "void";
  return node.type === "AssignmentExpression" || node.type === "UpdateExpression";
}

/** Whether a console would show the value of this statement. */
export function isWorthShowing({ code }: MappedSource, { start, end, expression }: ExpressionStatement): boolean {
  return !isOnlyEffect(expression) && !BOOKKEEPING.test(code.slice(start, end));
}

/** Makes a cell return the value of its last statement, as a console would show it. */
export function returnLastValue(mapped: MappedSource, { start, end, expression }: ExpressionStatement): MappedSource {
  const mayAct = !VALUE.test((expression.type === "ChainExpression" ? expression.expression : expression).type);
  const closed = insert(mapped, mapped.code[end - 1] === ";" ? end - 1 : end, ")}");
  return insert(closed, start, `;return{__proto__:null,mayAct:${mayAct},${JSON.stringify(LAST_VALUE)}:(`);
}
