import * as z from "zod";

export const TextContent = z.object({ type: z.literal("text"), text: z.string() });
export type TextContent = z.infer<typeof TextContent>;

/** Media is always inline, so that showing it never loads anything. */
const DataUrl = z.string().regex(/^data:/i);

export const ImageDetail = z.enum(["auto", "low", "high", "original"]);
export type ImageDetail = z.infer<typeof ImageDetail>;

export const ImageContent = z.object({ type: z.literal("image"), url: DataUrl, detail: ImageDetail.optional() });
export type ImageContent = z.infer<typeof ImageContent>;

/** One piece of a message from the person. */
export const UserContent = z.discriminatedUnion("type", [TextContent, ImageContent]);
export type UserContent = z.infer<typeof UserContent>;

export function textOf(content: readonly Content[]): string {
  return content.flatMap((piece) => (piece.type === "text" ? piece.text : [])).join("\n");
}

export const AudioContent = z.object({ type: z.literal("audio"), url: DataUrl });

/** One piece of a cell's output. */
export const Content = z.discriminatedUnion("type", [TextContent, ImageContent, AudioContent]);
export type Content = z.infer<typeof Content>;

const isText = (piece: { type: string } | undefined): piece is TextContent => piece?.type === "text";

/** Makes neighbouring texts one, with what `gapAfter` gives between each and the next. */
export function joinTexts<Piece extends { type: string }>(
  pieces: readonly Piece[],
  gapAfter: (text: string) => string = () => "\n",
): Piece[] {
  const joined: Piece[] = [];
  for (const piece of pieces) {
    const last = joined.at(-1);
    if (isText(piece) && isText(last)) last.text += gapAfter(last.text) + piece.text;
    else joined.push({ ...piece });
  }
  return joined;
}
