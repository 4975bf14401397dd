import { codexRulesFolder, importRules } from "../../policy/rules/import.ts";
import type { RuleBookPaths } from "../../policy/rules/rule-book.ts";
import { readRuleBook, RuleFiles } from "../../policy/rules/rule-files.ts";
import { describeProblem } from "../../policy/rules/rule-set.ts";
import type { Invocation } from "./command-line.ts";

/** `code-mode policy import`. Returns whether every rules file loaded. */
export async function importPolicy(home: string): Promise<boolean> {
  const { lines, problems } = await importRules(codexRulesFolder(), home);
  process.stdout.write(`${lines.join("\n")}\n`);
  return problems.length === 0;
}

/** `code-mode policy check`. Returns whether every rules file loaded. */
export async function checkPolicy({ operands, flags }: Invocation, places: RuleBookPaths): Promise<boolean> {
  const book = await (flags.rules
    ? readRuleBook(flags.rules, places)
    : new RuleFiles({ ...places, trusted: () => true }).current());
  for (const problem of book.problems) process.stderr.write(`${describeProblem(problem)}\n`);
  if (book.problems.length > 0) return false;

  const { matchedRules, decision, why } = await book.judge(operands);
  const answer = decision === "none" ? { matchedRules } : { matchedRules, decision };
  process.stdout.write(`${JSON.stringify(answer, undefined, flags.pretty ? 2 : undefined)}\n`);
  if (why) process.stderr.write(`${why}\n`);
  return true;
}
