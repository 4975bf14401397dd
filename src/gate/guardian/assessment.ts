import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import { sliceWhole } from "../../base/text.ts";
import { bracketedSpans } from "../../models/schemas/embedded-json.ts";
import type { Review } from "../../protocol/app/approvals.ts";

const MAX_ANSWER_LENGTH = 20_000;
const MAX_RATIONALE_LENGTH = 1000;

const word = z.string().trim().toLowerCase();
const Assessment = z.object({
  outcome: word.pipe(z.enum(["allow", "deny"])),
  risk_level: word.pipe(z.enum(["low", "medium", "high", "critical"])).nullish(),
  rationale: z.string().nullish(),
});

/**
 * Reads the reviewer's answer, which may have prose around it. Undefined if it holds no verdict, or two that differ.
 */
export function readAssessment(answer: string): Review | undefined {
  const found = bracketedSpans(answer.slice(-MAX_ANSWER_LENGTH), "{").flatMap(
    (text) => parseJson(Assessment, text) ?? [],
  );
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
