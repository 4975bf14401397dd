import { CodeModeError } from "../base/errors.ts";
import type { Model, ModelProgress, ModelRequest } from "../models/model.ts";
import { providerOf } from "../models/provider-list.ts";
import { Budget } from "./budget.ts";
import { budgeted } from "./context/budgeted.ts";

const PROBE_MS = 60_000;
/** The probe is in no turn, so it has a budget of its own. A gateway may go on writing after we hang up. */
const LIMITS = { cost: 1, tokens: 2000 };

const REQUEST: ModelRequest = {
  instructions: "Answer in one word.",
  messages: [{ role: "user", content: [{ type: "text", text: "Say OK." }] }],
  tools: [],
  cacheKey: "probe",
};

/** Asks for one word, and cancels at the first token. Returns a sentence to show, or rejects as a turn would. */
export async function probeModel(model: Model, signal: AbortSignal): Promise<string> {
  // The editor's models are billed by the request, however small.
  if (!providerOf(model.id)) return `The editor has ${model.id}. No request was sent.`;

  const [answering, late] = [new AbortController(), AbortSignal.timeout(PROBE_MS)];
  let trouble = "";
  const watch = (progress: ModelProgress): void => {
    if (progress.type === "retry") trouble = `${progress.cause} `;
    else answering.abort();
  };
  const budget = new Budget(
    () => LIMITS,
    () => Promise.resolve(false),
  );
  try {
    await budgeted(model, budget, () => {}).respond(REQUEST, watch, AbortSignal.any([signal, answering.signal, late]));
  } catch (error) {
    if (late.aborted) {
      const remedy = "Check its server and the network. A local model may still be loading.";
      throw new CodeModeError(
        "model_failed",
        `${model.id} gave no answer in ${PROBE_MS / 1000} s. ${trouble}${remedy}`,
      );
    }
    if (!answering.signal.aborted) throw error;
  }
  return `${model.id} answers.`;
}
