import { invalid } from "../../base/errors.ts";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import { chooseModel } from "../../models/choice.ts";
import { compileSchema, type JsonSchema } from "../../models/schemas/json-schema.ts";
import { askForShape } from "../../models/schemas/shaped-answer.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import type { AgentInput } from "../../tools/agent.ts";
import type { Family } from "../family.ts";

const LABEL_LENGTH = { given: 200, fromPrompt: 60 };

const ROLE =
  "You are a child agent. Do only the task in the first message: other agents may be working beside you. " +
  "Your last message is your result, and nobody replies to it.";
const READ_ONLY = "You can only read: whatever would change something is refused.";

/** What a call asks of a child, checked and masked. */
export interface Task {
  label: string;
  prompt: string;
  schema: JsonSchema | undefined;
  /** The end of its system prompt. */
  instructions: string;
  /** Its parent's as they are at each moment, but for the model, and never with more rights. */
  settings: () => ThreadSettings;
  /** All that makes two calls equal, as JSON. */
  identity: unknown;
}

/** Throws `invalid_input` for a schema, a model or an agent that cannot be used. */
export async function taskOf(input: AgentInput, parent: ThreadScope, { secrets }: Family): Promise<Task> {
  if (input.agent !== undefined) throw invalid("There are no custom agents. Leave agent out.");
  const [schema] = await Promise.all([input.schema && compileSchema(input.schema), secrets.prepare()]);
  const mask = (text: string): string => secrets.mask.apply(text);
  const model = chooseModel(parent.settings(), input.model);
  const isReadOnly = input.read_only ?? false;
  const prompt = mask(input.prompt);
  const label = oneLine(mask(input.label ?? ""), LABEL_LENGTH.given) || oneLine(prompt, LABEL_LENGTH.fromPrompt);
  const onlyReads = isReadOnly || parent.settings().plan === true;
  const instructions = mask([ROLE, onlyReads && READ_ONLY, schema && askForShape(schema)].filter(Boolean).join("\n"));
  return {
    label,
    prompt,
    schema,
    instructions,
    settings: () => ({ ...parent.settings(), model, ...(isReadOnly && { plan: true, readOnly: true }) }),
    identity: { ...input, model, read_only: onlyReads },
  };
}
