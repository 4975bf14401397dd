import type { LanguageModelV4CallOptions, LanguageModelV4Message } from "@ai-sdk/provider";
import type { ApiDialect } from "./dialects.ts";
import { nearestEffort } from "./effort.ts";
import type { ModelRequest } from "./model.ts";
import { freeformFields, type Recipient, writePrompt } from "./prompt.ts";
import type { JsonSchema } from "./schemas/json-schema.ts";
import { isStrict, namesEveryProperty } from "./schemas/structured-output.ts";

/** Marks the instructions, the end of this request, and the end of the one before, which is what the cache holds. */
function markCacheBreakpoints(
  prompt: LanguageModelV4Message[],
  { cacheBreakpoint }: ApiDialect,
  isOneOff: boolean,
): void {
  if (!cacheBreakpoint) return;
  const lastReply = prompt.findLastIndex(({ role }) => role === "assistant");
  const instructions = prompt.filter(({ role }) => role === "system");
  for (const message of isOneOff ? instructions : [prompt[0], prompt[lastReply - 1], prompt.at(-1)]) {
    if (message) message.providerOptions = cacheBreakpoint;
  }
}

function formatOf(definition: string | undefined, { refused }: Recipient): object | undefined {
  return definition && !refused.has("grammar") ? { type: "grammar", syntax: "lark", definition } : undefined;
}

/** The request's schema, if the provider can hold its model to that one. */
function schemaFor({ schema }: ModelRequest, { dialect, refused }: Recipient): JsonSchema | undefined {
  if (!schema || !dialect.structuredOutput || refused.has("schema") || !namesEveryProperty(schema)) return undefined;
  return dialect.structuredOutput === "anyValue" || schema.json.type === "object" ? schema : undefined;
}

/** A request as an SDK takes it, without what its model lacks or has refused. */
export function callOptions(request: ModelRequest, recipient: Recipient): LanguageModelV4CallOptions {
  const prompt = writePrompt(request, recipient);
  if (request.instructions) prompt.unshift({ role: "system", content: request.instructions });
  const { cacheKey, effort = "default", maxOutputTokens, isOneOff = false } = request;
  markCacheBreakpoints(prompt, recipient.dialect, isOneOff);
  const freeform = freeformFields(request.tools, recipient);
  const schema = schemaFor(request, recipient);
  const strictJsonSchema = schema && isStrict(schema);
  const { known, refused } = recipient;
  const reasoning = effort === "default" || refused.has("effort") ? undefined : nearestEffort(effort, known);
  return {
    reasoning,
    maxOutputTokens,
    ...recipient.dialect.options?.({ cacheKey, reasoning, maxOutputTokens, refused, isOneOff, strictJsonSchema }),
    ...(schema && { responseFormat: { type: "json", schema: schema.json } }),
    ...(recipient.dialect.takesWindow && { providerOptions: { window: { tokens: request.contextTokens } } }),
    prompt,
    tools: request.tools.map(({ name, description, inputSchema, grammar }) =>
      freeform.has(name)
        ? { type: "provider", id: "openai.custom", name, args: { description, format: formatOf(grammar, recipient) } }
        : { type: "function", name, description, inputSchema },
    ),
  };
}
