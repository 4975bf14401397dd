// Chat Completions as servers really send it. What a chunk says is kept in any form, and a bad field that says nothing
// of the reply is dropped.
import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import type { Fields, Normaliser } from "./normalise.ts";

const lenient = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> => schema.optional().catch(undefined);
const listOf = <Value>(item: z.ZodType<Value>): z.ZodType<Value[]> =>
  z
    .unknown()
    .optional()
    .transform((value) => [value].flat().flatMap((each) => item.safeParse(each).data ?? []));

const Word = lenient(z.union([z.string().min(1), z.number().transform(String)]));
const Count = lenient(z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]));

const Usage = z.looseObject({
  prompt_tokens: Count,
  completion_tokens: Count,
  total_tokens: Count,
  prompt_tokens_details: lenient(z.looseObject({ cached_tokens: Count, cache_write_tokens: Count })),
  completion_tokens_details: lenient(z.object({ reasoning_tokens: Count })),
});

/** xAI counts reasoning beside the completion, where others count it within. The total tells which. */
function withReasoningCounted(usage: z.infer<typeof Usage>): z.infer<typeof Usage> {
  const output = (usage.completion_tokens ?? 0) + (usage.completion_tokens_details?.reasoning_tokens ?? 0);
  return usage.total_tokens === (usage.prompt_tokens ?? 0) + output ? { ...usage, completion_tokens: output } : usage;
}

const Arguments = z.unknown().transform((value) => {
  if (typeof value === "string" || value === null) return value ?? "";
  // Some servers open a call with an empty object, and then stream its text.
  return JSON.stringify(value).replace(/^\{\}$/, "");
});

const Call = z.object({
  index: Count,
  id: Word,
  function: z.object({ name: Word, arguments: Arguments.default("") }).catch({ name: undefined, arguments: "" }),
  extra_content: lenient(z.object({ google: z.object({ thought_signature: z.string() }) })),
});

const ContentPart = z.union([
  z.looseObject({ type: z.string().catch("text") }),
  z.union([z.string().min(1), z.number()]).transform((text) => ({ type: "text", text: String(text) })),
]);

const Delta = z.object({
  content: listOf<Fields>(ContentPart),
  refusal: lenient(z.string()),
  reasoning: Word,
  reasoning_content: Word,
  reasoning_details: listOf(z.looseObject({})),
  tool_calls: listOf(Call),
});
type Delta = z.infer<typeof Delta>;

const Choice = z.object({
  delta: lenient(Delta),
  /** In place of `delta`, from a server that does not stream. */
  message: lenient(Delta),
  finish_reason: lenient(z.string()),
  error: z.unknown().optional(),
});

const Chunk = z.object({
  choices: listOf(Choice),
  usage: lenient(Usage.transform(withReasoningCounted)),
  x_groq: lenient(z.object({ usage: Usage })),
  system_fingerprint: Word,
});

const Failure = z.looseObject({ message: z.string() });

function errorIn(fields: Fields, choice: z.infer<typeof Choice> | undefined): Fields | undefined {
  const isError = fields.object === "error" || fields.type === "error";
  const error = fields.error || choice?.error || (isError ? fields : !choice && fields.detail);
  if (!error) return undefined;
  return Failure.safeParse(error).data ?? { message: typeof error === "string" ? error : JSON.stringify(error) };
}

const says = ({ content, refusal, reasoning, reasoning_content, tool_calls }: Delta): boolean =>
  Boolean(content.length || refusal || reasoning || reasoning_content || tool_calls.length);

/** Some servers give reasoning only in `reasoning_details`, which the SDK does not read. */
function withDetailsShown(delta: Delta): Delta {
  if (delta.reasoning || delta.reasoning_content) return delta;
  const texts = delta.reasoning_details.map(({ text, summary }) => text ?? summary);
  const text = texts.filter((each) => typeof each === "string").join("");
  // As content, since a field of reasoning would be sent back to a server that may not know it.
  const thought = { type: "thinking", thinking: [{ type: "text", text }] };
  return text ? { ...delta, content: [thought, ...delta.content] } : delta;
}

/** Normalises one response's chunks, and supplies the finish reason that a complete stream may lack. */
export class ChatChunks implements Normaliser {
  /** The arguments of each call so far. */
  readonly #calls = new Map<number | string | undefined, string>();
  #lastCall: number | string | undefined;
  #hasSpoken = false;
  #hasReason = false;
  /** The reply was followed by a chunk of usage alone, which only comes at the end. */
  #isClosed = false;
  /** Some servers count in every chunk, and then a count is no sign of the end. */
  #countsAsItGoes = false;

  event(fields: Fields): Fields {
    const { choices, usage, x_groq, system_fingerprint } = Chunk.parse(fields);
    const [choice] = choices;
    const error = errorIn(fields, choice);
    if (error) return { choices: [], error };

    const delta = choice?.delta ?? (this.#hasSpoken ? undefined : choice?.message);
    // Some servers write "" for "not finished".
    const reason = choice?.finish_reason || undefined;
    if (delta && says(delta)) {
      this.#hasSpoken = true;
      this.#isClosed = false;
      this.#countsAsItGoes ||= Boolean(usage?.completion_tokens);
    } else if (usage?.completion_tokens && !(choice && this.#countsAsItGoes)) {
      this.#isClosed = true;
    }
    for (const { index, id, function: called } of delta?.tool_calls ?? []) {
      this.#lastCall = index ?? id ?? this.#lastCall;
      // A server may give each of its calls the same index, and then sends each whole.
      const before = called.name && isObject(called.arguments) ? "" : (this.#calls.get(this.#lastCall) ?? "");
      this.#calls.set(this.#lastCall, before + called.arguments);
    }
    this.#hasReason ||= Boolean(reason);
    return {
      choices: [{ delta: delta && withDetailsShown(delta), finish_reason: reason }],
      usage: usage ?? x_groq?.usage,
      system_fingerprint,
    };
  }

  end(isDone: boolean): Fields | undefined {
    if (this.#hasReason || !this.#hasSpoken || !(isDone || this.#isClosed)) return undefined;
    // A gateway may write `[DONE]` after its own source broke off, so the calls must be whole too.
    const areWhole = this.#calls.values().every((json) => (json === "" ? this.#isClosed : isObject(json)));
    return areWhole ? { choices: [{ finish_reason: "stop" }] } : undefined;
  }
}

const AnyObject = z.object({});
const isObject = (json: string): boolean => parseJson(AnyObject, json) !== undefined;
