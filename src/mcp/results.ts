import * as z from "zod";
import { attempt } from "../base/errors.ts";
import type { UserContent } from "../protocol/content.ts";

const MAX_ERROR = 2000;
const REPORTED = "The tool reported an error.";

const ContentBlock = z.looseObject({
  type: z.string(),
  text: z.string().optional().catch(undefined),
  data: z.string().optional().catch(undefined),
  mimeType: z.string().optional().catch(undefined),
});
export type ContentBlock = z.infer<typeof ContentBlock>;

const asText = (value: unknown): ContentBlock => ({
  type: "text",
  text: typeof value === "string" ? value : JSON.stringify(value),
});

/** Lenient, since by now the call has had its effect: a flaw in one part must not lose the others. */
export const McpResult = z.looseObject({
  // Go writes an empty list as null.
  content: z.preprocess((content) => [content ?? []].flat(), z.array(ContentBlock.catch(({ value }) => asText(value)))),
  structuredContent: z.unknown().optional(),
  isError: z.unknown().optional().transform(Boolean),
});
export type McpResult = z.infer<typeof McpResult>;

const STRING = { type: "string" };
const BLOCKS = {
  type: "array",
  items: { type: "object", properties: { type: STRING, text: STRING }, required: ["type"] },
};

/** Rewrites the `$ref`s of a schema, so that they still resolve when it is nested at `root` in another. */
function rerooted(schema: unknown, root: string): unknown {
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, root) : value,
  );
}

/** The JSON Schema of a whole result, given that of its structured content. */
export function resultSchema(structured: unknown): unknown {
  const structuredContent = structured ? rerooted(structured, "#/properties/structuredContent") : {};
  const properties = { content: BLOCKS, structuredContent, isError: { type: "boolean" } };
  return { type: "object", properties, required: ["content", "isError"] };
}

const text = (body: string): UserContent => ({ type: "text", text: body });

export function pieceOf(block: ContentBlock): UserContent {
  if (block.type === "text") return text(block.text ?? "");
  if (block.type !== "image") return text(withoutBytes(block));
  return { type: "image", url: `data:${block.mimeType};base64,${block.data}` };
}

/** JSON with base64 data left out, since that costs many tokens and tells a model nothing. */
export function withoutBytes(value: unknown): string {
  return JSON.stringify(value, function (this: Partial<ContentBlock>, key, field: unknown) {
    const isBytes = typeof field === "string" && (key === "blob" || (key === "data" && "mimeType" in this));
    return isBytes ? `[${Buffer.byteLength(field, "base64")} bytes, which a cell can read]` : field;
  });
}

function repeats(block: ContentBlock, json: string): boolean {
  return attempt(() => JSON.stringify(JSON.parse(block.text ?? ""))) === json;
}

/** The error for the call's record. A long one is replaced, not cut, since the mask would miss half a secret. */
export function errorIn({ content, isError }: McpResult): string | undefined {
  if (!isError) return undefined;
  const words = content.find((block) => block.text)?.text;
  return words && words.length <= MAX_ERROR ? words : REPORTED;
}

/** Every part of a result, as the model reads it after a direct call. */
export function formatResult({ content, structuredContent, isError }: McpResult): string | UserContent[] {
  const json = structuredContent === undefined || structuredContent === null ? "" : JSON.stringify(structuredContent);
  const pieces = [
    ...(isError ? [text(REPORTED)] : []),
    ...content.map(pieceOf),
    ...(json && !content.some((block) => repeats(block, json)) ? [text(json)] : []),
  ];
  if (pieces.every((piece) => piece.type === "text"))
    return pieces.map((piece) => piece.text).join("\n") || "No output.";
  return pieces;
}
