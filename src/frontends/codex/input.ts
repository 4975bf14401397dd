import path from "node:path";
import * as z from "zod";
import { ImageContent, ImageDetail, TextContent, type UserContent } from "../../protocol/content.ts";
import { readImage } from "../../tools/files/view-image.ts";

const READ_TIMEOUT_MS = 30_000;
const detail = ImageDetail.nullish();

export const Input = z
  .array(
    z.discriminatedUnion("type", [
      TextContent,
      ImageContent.extend({ detail }),
      z.object({ type: z.literal("localImage"), path: z.string(), detail }),
    ]),
  )
  .max(100);

/** A local image is read now, so that the thread has it as it was when it was sent. */
export function toContent(input: z.infer<typeof Input>, cwd: string): Promise<UserContent[]> {
  const pieces = input.map(async (piece): Promise<UserContent> => {
    if (piece.type === "text") return piece;
    const url =
      piece.type === "image"
        ? piece.url
        : await readImage(path.resolve(cwd, piece.path), piece.path, AbortSignal.timeout(READ_TIMEOUT_MS));
    return { type: "image", url, ...(piece.detail && { detail: piece.detail }) };
  });
  return Promise.all(pieces);
}
