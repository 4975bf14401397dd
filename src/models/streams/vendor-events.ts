// The vendors' own APIs, as gateways and local servers imitate them.
import * as z from "zod";
import type { Fields, Normaliser } from "./normalise.ts";

/** Both Anthropic's and OpenAI's SDK pass over this. */
const PING = { type: "ping" };

const Holder = z.looseObject({});
const fieldsIn = (value: unknown): Fields => Holder.safeParse(value).data ?? {};
const countOf = (value: unknown): number => Number(value) || 0;

/** Gives usage figures, at any depth, their token counts as numbers. */
function withCounts(value: unknown): Fields {
  const fields = fieldsIn(value);
  for (const [key, field] of Object.entries(fields)) {
    if (Array.isArray(field)) fields[key] = field.map(withCounts);
    else if (typeof field === "object") fields[key] = field && withCounts(field);
    else if (/(?:tokens|TokenCount)$/.test(key)) fields[key] = countOf(field);
  }
  return fields;
}

/** Gives an object its ids and arguments as strings. */
function withStrings(value: unknown): Fields {
  const fields = fieldsIn(value);
  for (const key of ["id", "call_id", "item_id", "arguments"]) {
    const field = fields[key] ?? "";
    if (typeof field !== "string") fields[key] = JSON.stringify(field);
  }
  return fields;
}

function failureOf({ error }: Fields): Fields {
  const details = typeof error === "string" ? { message: error } : fieldsIn(error);
  return { type: "error", sequence_number: 0, error: { type: "error", code: "error", ...details } };
}

/** A server's own compaction is billed apart from the reply. The SDK adds its other tokens, but not the cached ones. */
function withCompactionCache(usage: Fields): Fields {
  for (const step of [usage.iterations].flat().map(fieldsIn)) {
    if (step.type !== "compaction") continue;
    for (const key of ["cache_read_input_tokens", "cache_creation_input_tokens"]) {
      if (step[key]) usage[key] = countOf(usage[key]) + countOf(step[key]);
    }
  }
  return usage;
}

/** Anthropic adds kinds of event without notice, and its SDK refuses those that it does not know. */
export class AnthropicEvents implements Normaliser {
  #isInBlock = false;
  #stopReason: unknown;

  event(fields: Fields): Fields {
    if (fields.error) return failureOf(fields);
    switch (fields.type) {
      case "message_start": {
        const message = withStrings(fields.message);
        const usage = withCounts(message.usage);
        return { ...fields, message: { ...message, usage: { ...usage, input_tokens: countOf(usage.input_tokens) } } };
      }
      case "message_delta": {
        const usage = withCompactionCache(withCounts(fields.usage));
        const delta = fieldsIn(fields.delta);
        this.#stopReason = delta.stop_reason || this.#stopReason;
        // A gateway may give no reason. The SDK still ends a reply only at `message_stop`.
        const stop_reason = this.#stopReason ?? (this.#isInBlock ? null : "end_turn");
        return {
          ...fields,
          delta: { ...delta, stop_reason },
          usage: { ...usage, output_tokens: countOf(usage.output_tokens) },
        };
      }
      case "content_block_start": {
        this.#isInBlock = true;
        const block = withStrings(fields.content_block);
        // The SDK would give a server's own summary of the history as part of the answer.
        const type = block.type === "compaction" ? "thinking" : block.type;
        return { ...fields, content_block: { text: "", thinking: "", ...block, type } };
      }
      case "content_block_delta":
        return /^(?:citations|compaction)_delta$/.test(String(fieldsIn(fields.delta).type)) ? PING : fields;
      case "content_block_stop":
        this.#isInBlock = false;
        return fields;
      case "message_stop":
      case "error":
        return fields;
      default:
        return PING;
    }
  }
}

/** Events that hold nothing that we read, so that their form need not matter. */
const UNREAD = /^response\.(?:created|in_progress|output_text\.annotation\.added)$/;

/** Calls that the server has run and the SDK would give to us: OpenAI's hosted shell, and xAI's searches of X. */
const ranOnServer = ({ type, environment, call_id }: Fields): boolean =>
  (type === "shell_call" && String(fieldsIn(environment).type).startsWith("container")) ||
  (type === "custom_tool_call" && String(call_id).startsWith("xs_call_"));

export const openaiEvents = (): Normaliser => ({
  event(fields) {
    if (fields.error) return failureOf(fields);
    if (typeof fields.type !== "string" || UNREAD.test(fields.type)) return PING;
    if (fields.item)
      return ranOnServer(fieldsIn(fields.item)) ? PING : withStrings({ ...fields, item: withStrings(fields.item) });
    // Open models stream the reasoning itself, and the SDK reads only summaries of it.
    if (fields.type === "response.reasoning_text.delta") {
      if (!fields.item_id || typeof fields.delta !== "string") return PING;
      return withStrings({ ...fields, type: "response.reasoning_summary_text.delta", summary_index: 0 });
    }
    const response = fieldsIn(fields.response);
    return response.usage
      ? { ...fields, response: { ...response, usage: withCounts(response.usage) } }
      : withStrings(fields);
  },
});

/** Every field of Google's events is optional. */
export const googleEvents = (): Normaliser => ({
  event(fields) {
    if (!fields.usageMetadata) return fields;
    // We read no count by modality, and the SDK refuses one that is incomplete.
    const counts = Object.entries(withCounts(fields.usageMetadata)).filter(([key]) => key.endsWith("TokenCount"));
    return { ...fields, usageMetadata: Object.fromEntries(counts) };
  },
});
