// Getting a value that fits a JSON Schema out of a model: the prompt, parsing the answer, and asking for corrections.

import { attempt, CodeModeError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { bracketedSpans, fencedBlocks } from "./embedded-json.ts";
import { isDeeperThan, type JsonSchema } from "./json-schema.ts";

const CORRECTIONS = 2;
const MAX_CANDIDATES = 20;
const MAX_DEPTH = 100;

export type ParsedAnswer = { fits: true; value: unknown } | { fits: false; problem: string };

/** The prompt that asks for JSON. Callers put it after the task, or in the instructions. */
export function askForShape({ text }: JsonSchema): string {
  return `Your final answer is read by a program. Give only JSON that fits this JSON Schema, with no other text:\n${text}`;
}

/** The different JSON values among these texts. */
function valuesIn(texts: readonly string[]): unknown[] {
  const values = texts.map((text): unknown => attempt(() => JSON.parse(text.trim())));
  const usable = values.filter((value) => value !== undefined && !isDeeperThan(MAX_DEPTH, value));
  return [...new Map(usable.map((value) => [JSON.stringify(value), value])).values()];
}

/** The values that may be the answer. Each way of finding them is used only if the surer ones find nothing. */
function candidatesIn(answer: string): unknown[] {
  const whole = valuesIn([answer]);
  if (whole.length > 0) return whole;
  const fenced = valuesIn(fencedBlocks(answer));
  return fenced.length > 0 ? fenced : valuesIn(bracketedSpans(answer, "{["));
}

/** Takes JSON that is fenced or has prose around it, as long as just one value there fits. */
export function parseAnswer(schema: JsonSchema, answer: string): ParsedAnswer {
  const candidates = candidatesIn(answer);
  const several = { fits: false, problem: "It holds more than one JSON value." } as const;
  if (candidates.length > MAX_CANDIDATES) return several;
  const checked = candidates.map((value) => ({ value, problems: schema.problemsIn(value) }));
  const [fitting, another] = checked.filter(({ problems }) => problems.length === 0);
  if (fitting) return another ? several : { fits: true, value: fitting.value };
  // Asked for one of a few words, a model often leaves out the quotes.
  const word = answer.trim();
  if (Array.isArray(schema.json.enum) && schema.problemsIn(word).length === 0) return { fits: true, value: word };
  return { fits: false, problem: checked.at(-1)?.problems.join(" ") ?? "It is not valid JSON." };
}

/**
 * The value that a model gives for a schema. `ask` gets the model's next answer: first with no correction, then with
 * a message that says what was wrong, at most twice. After that this rejects with `model_failed`.
 */
export async function shapedAnswer(
  schema: JsonSchema,
  ask: (correction: string | undefined) => Promise<string>,
): Promise<unknown> {
  let correction: string | undefined;
  for (let corrections = 0; ; corrections++) {
    const answer = await ask(correction);
    const parsed = parseAnswer(schema, answer);
    if (parsed.fits) return parsed.value;
    if (corrections === CORRECTIONS) {
      const cause = `The model's answer did not fit the schema after ${CORRECTIONS} corrections. ${parsed.problem}`;
      const remedy = "Simplify the schema, or use another model.";
      throw new CodeModeError("model_failed", `${cause} ${remedy} Its last answer: ${clip(answer.trim(), 300)}`);
    }
    correction = `That answer does not fit the schema. ${parsed.problem} Answer again, with only the corrected JSON.`;
  }
}
