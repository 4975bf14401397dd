import { CUT_SHORT } from "../agent/answers.ts";
import type { Meter } from "../agent/context/meter.ts";
import { CodeModeError } from "../base/errors.ts";
import { oneLine } from "../cells/catalog/declarations/text.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { chooseModel } from "../models/choice.ts";
import { WindowExceeded } from "../models/faults.ts";
import { type Message, type Model, type ModelReply, type ModelRequest, saidIn } from "../models/model.ts";
import { compileSchema, type JsonSchema } from "../models/schemas/json-schema.ts";
import { askForShape, shapedAnswer } from "../models/schemas/shaped-answer.ts";
import type { CellId } from "../protocol/ids.ts";
import { askModel, type AskModelInput, type ModelCaller } from "../tools/ask-model.ts";
import type { PlannedCall } from "../tools/planned-call.ts";
import type { ToolContext } from "../tools/tool.ts";
import { FanOuts } from "./agents/fan-outs.ts";
import type { Reuse } from "./agents/reuse.ts";
import type { Family } from "./family.ts";

const SUBJECT_LENGTH = 200;

function answerIn({ content, stop }: ModelReply): string {
  if (stop !== "finished")
    throw new CodeModeError("model_failed", `The reply was ${CUT_SHORT[stop]}. Reword the prompt, or ask for less.`);
  return saidIn(content);
}

/** The provider's own words for this would speak of a thread, and of compacting it. */
function explainOverflow(error: unknown): never {
  if (!(error instanceof WindowExceeded)) throw error;
  const window = error.limit ? ` of ${error.limit} tokens` : "";
  throw new CodeModeError(
    "limit_exceeded",
    `The prompt does not fit the model's window${window}. Send less at a time.`,
  );
}

/** Sends the prompt, and then each correction of an answer that does not fit its schema. */
async function answerTo(
  prompt: string,
  model: Model,
  request: Omit<ModelRequest, "messages">,
  signal: AbortSignal,
): Promise<unknown> {
  const messages: Message[] = [];
  async function ask(text: string): Promise<string> {
    messages.push({ role: "user", content: [{ type: "text", text }] });
    const reply = await model.respond({ ...request, messages: [...messages] }, () => {}, signal).catch(explainOverflow);
    messages.push({ role: "assistant", model: model.id, content: reply.content });
    return answerIn(reply);
  }
  if (request.schema) return shapedAnswer(request.schema, (correction) => ask(correction ?? prompt));
  const answer = await ask(prompt);
  if (answer.trim() !== "") return answer;
  throw new CodeModeError("model_failed", "The model's reply was empty. Try again, or use another model.");
}

/** One thread's calls to `ask_model`. */
export class ModelCalls implements ModelCaller {
  readonly #family: Family;
  readonly #meter: Meter;
  readonly #reuse: Reuse;
  readonly #fanOuts: FanOuts;
  /** A cell's calls share each model, since finding one reads the key store, and it learns what its provider refuses. */
  #models = { cellId: null as CellId | null, byId: new Map<string, Promise<Model>>() };

  constructor(thread: ThreadScope, family: Family, meter: Meter, reuse: Reuse) {
    this.#fanOuts = new FanOuts(thread, "model requests");
    this.#family = family;
    this.#meter = meter;
    this.#reuse = reuse;
  }

  async plan(input: AskModelInput, { origin, settings }: ToolContext): Promise<PlannedCall> {
    const { secrets, root } = this.#family;
    const modelId = chooseModel(settings, input.model);
    await secrets.prepare();
    const schema = input.schema && (await this.#masked(await compileSchema(input.schema)));
    const prompt = secrets.mask.apply(input.prompt);
    const request = {
      instructions: schema ? askForShape(schema) : "",
      tools: [],
      schema,
      isOneOff: true,
      cacheKey: `ask-${root.id}`,
      effort: settings.reasoningEffort,
      contextTokens: modelId === settings.model.trim() ? settings.contextTokens : 0,
    };
    return {
      kind: "internal",
      subject: oneLine(prompt.slice(0, 5 * SUBJECT_LENGTH), SUBJECT_LENGTH),
      run: (signal) =>
        this.#reuse.once([askModel.name, input.prompt, input.schema, modelId], origin, async () => {
          const model = await this.#resolve(modelId, origin.cellId);
          await this.#fanOuts.join(origin, signal);
          const metered = this.#meter.wrap(model, origin.turnId, { cellId: origin.cellId, isOneOfMany: true });
          return answerTo(prompt, metered, request, signal);
        }),
    };
  }

  /** A schema goes to the provider too, and a cell may have built it from a file. */
  async #masked(schema: JsonSchema): Promise<JsonSchema> {
    const { mask } = this.#family.secrets;
    if (mask.apply(schema.text) === schema.text) return schema;
    return compileSchema(JSON.parse(schema.text, (_, part) => (typeof part === "string" ? mask.apply(part) : part)));
  }

  #resolve(id: string, cellId: CellId | null): Promise<Model> {
    if (this.#models.cellId !== cellId) this.#models = { cellId, byId: new Map() };
    const model = this.#models.byId.get(id) ?? this.#family.app.resolveModel(id);
    this.#models.byId.set(id, model);
    return model;
  }
}
