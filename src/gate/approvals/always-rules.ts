// The rules that "Always Allow" would save for a question.

import { showWord } from "../../base/reveal.ts";
import type { AlwaysRule, Verdict } from "../../policy/verdict.ts";
import { describeAccess } from "../../protocol/app/questions.ts";

const MAX_RULES_A_QUESTION = 10;

/** None, unless a few rules cover all of these calls. */
export function alwaysRulesOf(requests: readonly { verdict: Verdict }[]): AlwaysRule[] {
  const distinct = new Map(requests.map(({ verdict }) => [JSON.stringify(verdict.always), verdict.always]));
  const rules = [...distinct.values()].filter((each) => each !== undefined);
  return rules.length === distinct.size && rules.length <= MAX_RULES_A_QUESTION ? rules : [];
}

export function describeRule(rule: AlwaysRule): string {
  if ("tool" in rule) return `every call to ${rule.tool}`;
  if ("prefix" in rule) {
    const words = rule.prefix.map(showWord).join(" ");
    return `commands that start with ${words}${rule.unconfined ? ", outside the sandbox" : ""}`;
  }
  const { access, forServer } = rule;
  if (forServer) return `${describeAccess(access).text}, for the MCP server ${forServer.name}`;
  return `${describeAccess(access).text}, ${access.type === "network" ? `over ${access.protocol}` : "in this workspace"}`;
}
