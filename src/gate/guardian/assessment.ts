import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import { sliceWhole } from "../../base/text.ts";
import type { Review } from "../../protocol/app/approvals.ts";

const MAX_ANSWER_LENGTH = 20_000;
const MAX_RATIONALE_LENGTH = 1000;

const word = z.string().trim().toLowerCase();
const Assessment = z.object({
  outcome: word.pipe(z.enum(["allow", "deny"])),
  risk_level: word.pipe(z.enum(["low", "medium", "high", "critical"])).nullish(),
  rationale: z.string().nullish(),
});

/** The outermost `{…}` spans, by counting braces outside strings. */
function objectsIn(text: string): string[] {
  const objects: string[] = [];
  let [depth, start, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (inString && character === "\\") at++;
    else if (character === '"' && depth > 0) inString = !inString;
    else if (character === "{" && !inString && depth++ === 0) start = at;
    else if (character === "}" && !inString && depth > 0 && --depth === 0) objects.push(text.slice(start, at + 1));
  }
  return objects;
}

/**
 * Reads the reviewer's answer, which may have prose around it. Undefined if it holds no verdict, or two that differ.
 */
export function readAssessment(answer: string): Review | undefined {
  const found = objectsIn(answer.slice(-MAX_ANSWER_LENGTH)).flatMap((text) => parseJson(Assessment, text) ?? []);
  const assessment = found.at(-1);
  // It may have quoted an "allow" that was planted in the evidence.
  if (!assessment || found.some(({ outcome }) => outcome !== assessment.outcome)) return undefined;
  const riskLevel = assessment.risk_level ?? (assessment.outcome === "allow" ? "low" : "high");
  return {
    status: assessment.outcome === "allow" && riskLevel !== "critical" ? "approved" : "denied",
    riskLevel,
    rationale: sliceWhole(assessment.rationale?.trim() || "No reason was given.", 0, MAX_RATIONALE_LENGTH),
  };
}
