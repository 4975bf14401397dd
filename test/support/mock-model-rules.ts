// What each provider refuses, by its API reference or its reported errors. A rule book yields a line for each breach in
// a request's body.
import { chatCompletions, responses, seal, type Step, type Wire } from "./mock-model-wire.ts";

export type Rules = (body: any, model: string) => Iterable<string>;

const IMAGE_URL = /^data:image\/(png|jpeg|gif|webp);base64,[\w+/]+=*$/;
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isBlank = (text) => typeof text !== "string" || text.trim() === "";
const listOf = (content) => (Array.isArray(content) ? content : []);

function holdsObject(json: string) {
  try {
    return isObject(JSON.parse(json));
  } catch {
    return false;
  }
}

function* pairing(history: Step[]) {
  const [seen, open] = [new Set<string>(), new Map<string, string>()];
  for (const step of [...history, "other" as const]) {
    if (step === "other") {
      if (open.size > 0) yield `No tool output found for call ${[...open.keys()].join(", ")}.`;
    } else if ("call" in step) {
      if (seen.has(step.call)) yield `Duplicate call id ${step.call}.`;
      seen.add(step.call);
      open.set(step.call, step.kind);
    } else if (open.get(step.result) === step.kind) {
      open.delete(step.result);
    } else {
      yield `No open ${step.kind} found for the output of call ${step.result}.`;
    }
  }
}

/** A schema and all those within it. */
function* schemasIn(schema) {
  if (!schema) return;
  yield schema;
  for (const inner of [...Object.values(schema.properties ?? {}), schema.items, ...listOf(schema.anyOf)])
    yield* schemasIn(inner);
}

/** The rules of some provider for a schema. Chat Completions servers relay to all of them, so every API is held to all. */
function* schemaRules(name: string, parameters: any) {
  if (parameters.type !== "object" || parameters.anyOf || parameters.oneOf || parameters.allOf) {
    yield `The schema of ${name} must be an object at its top level.`;
  }
  for (const { type, items, properties = {}, enum: values } of schemasIn(parameters)) {
    if (type === "array" && !items) yield `An array in the schema of ${name} is missing items.`;
    if (values?.includes("")) yield `An enum value in the schema of ${name} cannot be empty.`;
    if (Object.keys(properties).some((key) => !/^[\w.-]{1,64}$/.test(key))) yield `Invalid property key in ${name}.`;
  }
}

/** What all four demand. */
export function* sharedRules(wire: Wire, body: any) {
  yield* pairing(wire.history(body));
  const tools = wire.tools(body);
  if (new Set(tools.map(({ name }) => name)).size < tools.length) yield "Tool names must be unique.";
  for (const { name, parameters } of tools) {
    if (!wire.toolName.test(name)) yield `Invalid tool name ${name}.`;
    if (parameters) yield* schemaRules(name, parameters);
  }
  if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body))) yield "The body holds half a surrogate pair.";
}

export const responsesRules: Rules = function* ({ input, store, prompt_cache_key = "" }, model) {
  if (prompt_cache_key.length > 64) yield "prompt_cache_key is too long.";
  const ids = input.flatMap(({ id }) => id ?? []);
  if (new Set(ids).size < ids.length) yield "Duplicate item found.";
  for (const [at, item] of input.entries()) {
    const next = input[at + 1];
    if (item.type === "item_reference" && store === false) yield "Items are not persisted when store is false.";
    if (item.type === "reasoning") {
      if (item.encrypted_content !== seal(model)) yield "The encrypted content could not be verified.";
      if (!next || next.role === "user") yield "A reasoning item was provided without its required following item.";
    }
    if (item.call_id !== undefined && !/^.{1,64}$/.test(item.call_id)) yield "call_id must have 1 to 64 characters.";
    if (item.name !== undefined && !responses.toolName.test(item.name)) yield `Invalid call name ${item.name}.`;
    for (const part of [...listOf(item.content), ...listOf(item.output)]) {
      if (part.type === "input_image" && !IMAGE_URL.test(part.image_url)) yield "Invalid image.";
      if (part.type.startsWith("input_") && item.role === "assistant") yield "An assistant's parts must be output.";
    }
  }
};

export const chatRules: Rules = function* ({ messages, tools }) {
  if (tools?.length === 0 || tools?.length > 128) yield "There must be 1 to 128 tools.";
  if (messages.at(-1).role === "assistant") yield "The last message must be the user's or a tool's.";
  for (const [at, { role, content, tool_calls }] of messages.entries()) {
    if (role === "system" && at > 0) yield "The system message must come first.";
    if (tool_calls?.length === 0) yield "tool_calls may not be empty.";
    if (!tool_calls && !content?.length) yield "A message must have content.";
    for (const { id, function: call } of tool_calls ?? []) {
      if (!/^.{1,40}$/.test(id)) yield "A call's id must have 1 to 40 characters.";
      if (!chatCompletions.toolName.test(call.name)) yield `Invalid call name ${call.name}.`;
      if (!holdsObject(call.arguments)) yield "arguments must be a JSON object.";
    }
    for (const { image_url } of listOf(content).filter(({ type }) => type === "image_url")) {
      if (role !== "user") yield "Only the user's messages may hold images.";
      if (!IMAGE_URL.test(image_url.url)) yield "Invalid image.";
    }
  }
};

export const messagesRules: Rules = function* ({ messages, system = [], tools = [], max_tokens, thinking }, model) {
  if (!(max_tokens > (thinking?.budget_tokens ?? 0))) yield "max_tokens must be given, and exceed the thinking budget.";
  if (messages[0].role !== "user" || messages.at(-1).role !== "user") yield "The user must speak first and last.";
  if (thinking?.type === "enabled" && /^claude-[a-z]+-5/.test(model)) yield "This model takes no thinking budget.";
  for (const { content } of messages) {
    if (content.length === 0) yield "A message must have content.";
    if (content.at(-1)?.type === "thinking") yield "The final block of a message cannot be thinking.";
  }
  const blocks = messages.flatMap(({ content }) => content).flatMap((block) => [block, ...listOf(block.content)]);
  if ([...system, ...tools, ...blocks].filter((each) => each.cache_control).length > 4) {
    yield "A maximum of 4 blocks with cache_control may be provided.";
  }
  if (blocks.filter(({ type }) => type === "image").length > 100) yield "Too many images.";
  for (const block of blocks) {
    if (block.type === "text" && isBlank(block.text)) yield "Text blocks must hold more than whitespace.";
    if (block.type === "thinking" && block.signature !== seal(model, block.thinking))
      yield "Invalid signature in thinking block.";
    if (block.type === "thinking" && block.cache_control) yield "A thinking block cannot have cache_control.";
    if (block.type === "tool_result" && block.is_error && !block.content?.length) yield "An error must have content.";
    if (
      block.type === "image" &&
      (!IMAGE_TYPE.test(block.source.media_type) || block.source.data.length > 5 * 2 ** 20)
    ) {
      yield "Invalid image.";
    }
    if (block.type !== "tool_use") continue;
    if (tools.length === 0) yield "Requests with tool_use blocks must define tools.";
    if (!/^[\w-]+$/.test(block.id)) yield "tool_use.id may hold only letters, digits, _ and -.";
    if (!/^[\w-]{1,128}$/.test(block.name)) yield `Invalid call name ${block.name}.`;
    if (!isObject(block.input)) yield "tool_use.input must be an object.";
  }
};

export const geminiRules: Rules = function* ({ contents }, model) {
  if (contents.at(-1).role !== "user") yield "The request must end with the user's turn.";
  const having = (at, kind) => contents[at]?.parts.filter((part) => part[kind]) ?? [];
  const turnStart = contents.findLastIndex(({ role }, at) => role === "user" && having(at, "text").length > 0);
  const signatures = [undefined, seal(model), "skip_thought_signature_validator"];
  for (const [at, { parts }] of contents.entries()) {
    const calls = having(at, "functionCall");
    if (parts.length === 0) yield "contents.parts must not be empty.";
    if (calls.length > 0 && contents[at - 1]?.role !== "user")
      yield "A function call turn must follow a user or response turn.";
    if (calls.length !== having(at + 1, "functionResponse").length)
      yield "Each call needs a response in the next turn.";
    if (at > turnStart && calls[0] && !calls[0].thoughtSignature)
      yield "A function call is missing a thought_signature.";
    for (const { thoughtSignature, inlineData, text } of parts) {
      if (!signatures.includes(thoughtSignature)) yield "Corrupted thought signature.";
      if (text === "" && !thoughtSignature) yield "A text part may not be empty.";
      if (inlineData && !/^image\/(png|jpeg|webp|hei[cf])$/.test(inlineData.mimeType)) yield "Unsupported MIME type.";
    }
  }
};
