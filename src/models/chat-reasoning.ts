import type { MetadataExtractor } from "@ai-sdk/openai-compatible";
import * as z from "zod";

/** The key, in the `providerData` of a reply's last part, of fields that go back on the whole chat message. */
export const MESSAGE_FIELDS = "message";

const Detail = z.record(z.string(), z.json());
type Detail = z.infer<typeof Detail>;
const Delta = z.object({
  reasoning: z.string().nullish(),
  reasoning_content: z.string().nullish(),
  reasoning_details: z.array(Detail).nullish(),
});
const Chunk = z.object({ choices: z.array(z.object({ delta: Delta.nullish() })) });

/** A block of text or summary streams in pieces, and a signature, which covers the whole, comes last. */
function append(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : piece.type === "reasoning.text" ? "text" : undefined;
  if (!last || !field || last.type !== piece.type || last.index !== piece.index || last.signature) {
    details.push(piece);
    return;
  }
  const text = [last[field], piece[field]].filter((part) => typeof part === "string").join("");
  Object.assign(last, piece, { [field]: text });
}

/**
 * Gathers the reasoning that a server wants back in another field than the SDK's `reasoning_content`. Ollama reads only
 * `reasoning`, and OpenRouter's `reasoning_details` hold the signatures of Claude and Gemini.
 */
export function reasoningFields(onChunk: (chunk: unknown) => void): MetadataExtractor {
  return {
    extractMetadata: () => Promise.resolve(undefined),
    createStreamExtractor() {
      const fields: { reasoning?: string; reasoning_details?: Detail[] } = {};
      let content = "";
      return {
        processChunk(chunk) {
          onChunk(chunk);
          const delta = Chunk.safeParse(chunk).data?.choices[0]?.delta;
          if (delta?.reasoning && !delta.reasoning_content)
            fields.reasoning = (fields.reasoning ?? "") + delta.reasoning;
          content += delta?.reasoning_content ?? "";
          for (const piece of delta?.reasoning_details ?? []) append((fields.reasoning_details ??= []), piece);
        },
        // With details, these fields are all the reasoning that goes back.
        buildMetadata: () => ({
          [MESSAGE_FIELDS]: { ...fields, ...(fields.reasoning_details && content && { reasoning_content: content }) },
        }),
      };
    },
  };
}
