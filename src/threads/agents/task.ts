import { modelOf } from "../../agent/customisations/agent-model.ts";
import type { CustomAgent } from "../../agent/customisations/definitions.ts";
import { libraryOf } from "../../agent/customisations/library.ts";
import { tagged } from "../../agent/instructions/sections.ts";
import { attempt, CodeModeError, invalid } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import type { AgentScope, ThreadScope } from "../../journal/thread-scope.ts";
import { chooseModel, modelsSetUp } from "../../models/choice.ts";
import { compileSchema, type JsonSchema } from "../../models/schemas/json-schema.ts";
import { askForShape } from "../../models/schemas/shaped-answer.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import { AGENT_TOOL, type AgentInput } from "../../tools/agent.ts";
import type { Family } from "../family.ts";
import { MAX_DEPTH } from "./queue.ts";

const LABEL_LENGTH = { given: 200, fromPrompt: 60 };

const ROLE =
  "You are a child agent. Do only the task in the first message: other agents may be working beside you. " +
  "Your last message is your result, and nobody replies to it.";
const READ_ONLY = "You can only read: whatever would change something is refused.";
const DEEPEST = `Agents nest ${MAX_DEPTH} deep at most, so you cannot start any.`;

/** What a call asks of a child, checked and masked. */
export interface Task {
  label: string;
  prompt: string;
  schema: JsonSchema | undefined;
  custom: CustomAgent | undefined;
  /** The end of its system prompt. */
  instructions: string;
  /** Its parent's as they are at each moment, but for the model, and never with more rights. */
  settings: () => ThreadSettings;
  /** All that makes two calls equal, as JSON. */
  identity: unknown;
}

function schemaIn({ schema }: AgentInput): Promise<JsonSchema> | undefined {
  if (schema === undefined || schema === "") return undefined;
  const json = typeof schema === "string" ? attempt((): unknown => JSON.parse(schema)) : schema;
  if (json === undefined) throw invalid('The schema is not JSON. Give a JSON Schema, such as {"type": "boolean"}.');
  return compileSchema(json);
}

/** Rejects if the call names a schema, a model or a custom agent that cannot be used. */
export async function taskOf(input: AgentInput, parent: ThreadScope, { workspace, secrets }: Family): Promise<Task> {
  const [schema, custom] = await Promise.all([
    schemaIn(input),
    input.agent ? libraryOf(workspace).agent(input.agent) : undefined,
    secrets.prepare(),
  ]);
  const mask = (text: string): string => secrets.mask.apply(text);
  const settings = parent.settings();
  const model = chooseModel(settings, input.model || (custom && modelOf(custom, modelsSetUp(settings))));
  // The person set that size for the parent's model.
  const contextTokens = model === settings.model.trim() ? settings.contextTokens : 0;
  const isReadOnly = input.read_only === true || custom?.readOnly === true;
  const prompt = mask(input.prompt);
  const label = oneLine(mask(input.label ?? ""), LABEL_LENGTH.given) || oneLine(prompt, LABEL_LENGTH.fromPrompt);
  const parts = [
    ROLE,
    (isReadOnly || settings.plan) && READ_ONLY,
    parent.agent?.origin.agents.length === MAX_DEPTH - 1 && DEEPEST,
    custom && tagged(`the agent ${custom.name}`, "", custom.instructions),
    schema && askForShape(schema),
  ];
  return {
    label,
    prompt,
    schema,
    custom,
    instructions: mask(parts.filter(Boolean).join("\n")),
    settings: () => ({ ...parent.settings(), model, contextTokens, ...(isReadOnly && { plan: true, readOnly: true }) }),
    identity: [
      AGENT_TOOL,
      input.prompt,
      input.label,
      schema?.json,
      custom,
      model,
      isReadOnly || settings.plan === true,
    ],
  };
}

export function requestLimit(most = Infinity): AgentScope["limited"] {
  let requests = 0;
  return (model) => ({
    ...model,
    window: (...args) => model.window(...args),
    async respond(...args) {
      if (requests++ < most) return model.respond(...args);
      throw new CodeModeError(
        "limit_exceeded",
        `It did not finish in the ${count(most, "request")} that its file allows.`,
      );
    },
  });
}
