import type { JsonSchema } from "../models/schemas/json-schema.ts";
import { askForShape, shapedAnswer } from "../models/schemas/shaped-answer.ts";
import { runTurn, type TurnContext } from "./turn.ts";

/** A turn whose answer is JSON that fits a schema. Corrections are part of the turn, and so of its budget. */
export async function runShapedTurn(schema: JsonSchema, context: TurnContext, signal: AbortSignal): Promise<void> {
  await shapedAnswer(schema, (correction) => {
    context.recorder.note(correction ?? askForShape(schema));
    if (correction) context.recorder.record({ type: "notesGiven", aboutReply: true });
    return runTurn(context, signal);
  });
}
