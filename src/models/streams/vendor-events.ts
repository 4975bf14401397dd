// The vendors' own APIs, as gateways and local servers imitate them.
import * as z from "zod";
import type { Fields, Normaliser } from "./normalise.ts";

/** Both Anthropic's and OpenAI's SDK pass over this. */
const PING = { type: "ping" };

const Holder = z.looseObject({});
const fieldsIn = (value: unknown): Fields => Holder.safeParse(value).data ?? {};
const countOf = (value: unknown): number => Number(value) || 0;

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

/** Anthropic adds kinds of event without notice, and its SDK refuses those that it does not know. */
export class AnthropicEvents implements Normaliser {
  #isInBlock = false;
  #stopReason: unknown;

  event(fields: Fields): Fields {
    if (fields.error) return failureOf(fields);
    switch (fields.type) {
      case "message_start": {
        const message = withStrings(fields.message);
        const usage = fieldsIn(message.usage);
        return { ...fields, message: { ...message, usage: { ...usage, input_tokens: countOf(usage.input_tokens) } } };
      }
      case "message_delta": {
        const usage = fieldsIn(fields.usage);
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

export const openaiEvents = (): Normaliser => ({
  event(fields) {
    if (fields.error) return failureOf(fields);
    if (typeof fields.type !== "string" || UNREAD.test(fields.type)) return PING;
    return withStrings(fields.item ? { ...fields, item: withStrings(fields.item) } : fields);
  },
});

/** Every field of Google's events is optional. */
export const googleEvents = (): Normaliser => ({ event: (fields) => fields });
