import { randomUUID } from "node:crypto";
import type { LanguageModelV4StreamPart } from "@ai-sdk/provider";
import * as z from "zod";
import { parseJson } from "../../base/errors.ts";

const Call = z.object({
  id: z.string().optional().catch(undefined),
  function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
});
const count = z.coerce.number().optional().catch(undefined);
const Line = z.object({
  error: z.string().nullish(),
  message: z
    .object({ content: z.string().nullish(), thinking: z.string().nullish(), tool_calls: z.array(Call).nullish() })
    .nullish(),
  done: z.boolean().nullish(),
  done_reason: z.string().nullish(),
  prompt_eval_count: count,
  eval_count: count,
});

function* partsOf(text: string): Generator<LanguageModelV4StreamPart> {
  if (text.trim() === "") return;
  const line = parseJson(Line.nullable(), text);
  if (line === null) return;
  // Going on without it could leave a reply that looks whole and lacks a call.
  if (!line) return yield { type: "error", error: new Error("A line of the reply is not in Ollama's format.") };
  const { error, message, done, done_reason: reason } = line;
  if (error) return yield { type: "error", error: new Error(error) };
  // Ollama sends empty pieces while it holds back what may become a call, and they show that it is alive.
  yield { type: "raw", rawValue: line };
  if (message?.thinking) yield { type: "reasoning-delta", id: "thinking", delta: message.thinking };
  if (message?.content) yield { type: "text-delta", id: "content", delta: message.content };
  for (const { id, function: call } of message?.tool_calls ?? []) {
    const input = JSON.stringify(call.arguments ?? {});
    yield { type: "tool-call", toolCallId: id || randomUUID(), toolName: call.name, input };
  }
  if (!done) return;
  yield {
    type: "finish",
    finishReason: { unified: reason === "length" ? "length" : "stop", raw: reason ?? undefined },
    usage: {
      inputTokens: { total: line.prompt_eval_count, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: line.eval_count, text: undefined, reasoning: undefined },
    },
  };
}

/** Reads a reply of `/api/chat`, which is one JSON object a line. */
export function chatParts(): TransformStream<string, LanguageModelV4StreamPart> {
  let unfinished = "";
  return new TransformStream({
    transform(text, stream) {
      const [first = "", ...rest] = text.split("\n");
      const lines = [unfinished + first, ...rest];
      unfinished = lines.pop() ?? "";
      for (const line of lines) for (const part of partsOf(line)) stream.enqueue(part);
    },
    flush(stream) {
      for (const part of partsOf(unfinished)) stream.enqueue(part);
    },
  });
}
