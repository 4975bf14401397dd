// Bash runs `$(...)` in a value that reaches arithmetic, a subscript, an array declaration or a prompt, although the
// script only quoted it. Values are not followed: a script is in doubt if it has both such text and such a place.

import type { Analysis } from "./command.ts";
import type { BashNode } from "./syntax.ts";

export const QUOTED_CODE = /\$\\?\(|`/;
const LITERALS = new Set(["raw_string", "ansi_c_string", "string_content", "word", "heredoc_body"]);
const ARITHMETIC = new Set(["arithmetic_expansion", "((", "subscript"]);
const EVALUATING_BUILTIN = /^(let|declare|typeset|local|readonly|read|unset)$/;
const EVALUATED_VARIABLE = /^(PS[0-4]|BASH_ENV)(=|$)/;
const NAMES_A_VARIABLE = /^(printf|test|wait)$/;

export function findQuotedCode(root: BashNode, script: string): Pick<Analysis, "quotesCode" | "evaluates"> {
  const found = { quotesCode: false, evaluates: false };
  const textOf = ({ from, to }: BashNode): string => script.slice(from, to);
  const bare = (node: BashNode): string =>
    textOf(node)
      .slice(0, 20)
      .replace(/["'\\]/g, "");

  function visit(node: BashNode): void {
    const { type, from, children } = node;
    // The script of `sh -c` is read as one.
    if (/^(raw_)?string$/.test(type) && /sh -\w*c $/.test(script.slice(Math.max(0, from - 12), from))) return;
    if (LITERALS.has(type) && children.length === 0) found.quotesCode ||= QUOTED_CODE.test(textOf(node));
    found.evaluates ||=
      ARITHMETIC.has(type) ||
      (type === "test_operator" && /^-(v|eq|ne|[lg][te])$/.test(textOf(node))) ||
      (type === "expansion" && children.some((child) => child.type === ":" || child.type === "!")) ||
      (type === "heredoc_body" && /\$\(\(|\$\[/.test(textOf(node))) ||
      (type === "declaration_command" && children.some((child) => /^-\w*[aAin]/.test(bare(child)))) ||
      (type === "command" &&
        children.some((child) => NAMES_A_VARIABLE.test(bare(child))) &&
        children.some((child) => /^-[vp]/.test(bare(child)))) ||
      (!/string/.test(type) && EVALUATING_BUILTIN.test(bare(node))) ||
      EVALUATED_VARIABLE.test(bare(node));
    children.forEach(visit);
  }
  visit(root);
  return found;
}
