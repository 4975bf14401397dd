import type { MetadataExtractor } from "@ai-sdk/openai-compatible";
import * as z from "zod";

const Detail = z.record(z.string(), z.json());
type Detail = z.infer<typeof Detail>;
const Chunk = z.object({ choices: z.array(z.object({ delta: z.object({ reasoning_details: z.array(Detail) }) })) });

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

/** Gathers a reply's `reasoning_details` under `key`. They hold the signatures that Claude and Gemini want back. */
export function reasoningDetails(key: string): MetadataExtractor {
  return {
    extractMetadata: () => Promise.resolve(undefined),
    createStreamExtractor() {
      const details: Detail[] = [];
      return {
        processChunk(chunk) {
          for (const piece of Chunk.safeParse(chunk).data?.choices[0]?.delta.reasoning_details ?? [])
            append(details, piece);
        },
        buildMetadata: () => (details.length > 0 ? { [key]: { reasoning_details: details } } : undefined),
      };
    },
  };
}
