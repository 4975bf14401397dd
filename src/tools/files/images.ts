// Which images a model can be shown. Their bytes decide, since a provider refuses one whose label is wrong.
import type { ImageContent } from "../../protocol/content.ts";

/** In base64 this is the 5 MB that the strictest provider takes. */
export const MAX_IMAGE_BYTES = 3_750_000;
export const IMAGE_RULE = "a PNG, JPEG, GIF or WebP of at most 3.75 MB";

/** The formats that every provider takes, by their first bytes. */
// oxlint-disable-next-line no-control-regex -- file signatures
const SIGNATURES = { png: /^\x89PNG\r\n\x1a\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };
/** Programs also wrap base64 in lines, and write it with the letters for URLs. */
const NOT_BASE64 = /[^\w+/=\s-]/;

export function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  const [format] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
  return format && `image/${format}`;
}

/** The image with its true type and in plain base64, or undefined if it breaks `IMAGE_RULE`. */
export function acceptedImage(image: ImageContent): ImageContent | undefined {
  if (image.url.length > 2 * MAX_IMAGE_BYTES) return undefined;
  // The last comma, since some MCP servers give a whole data URL as the data.
  const data = image.url.slice(image.url.lastIndexOf(",") + 1);
  const bytes = Buffer.from(data, "base64");
  const type = imageTypeOf(bytes);
  if (!type || bytes.length > MAX_IMAGE_BYTES || NOT_BASE64.test(data)) return undefined;
  return { ...image, url: `data:${type};base64,${bytes.toString("base64")}` };
}

/** The type and the base64 of an image that `acceptedImage` gave. */
export function splitImage({ url }: ImageContent): { mimeType: string; data: string } {
  return { mimeType: url.slice("data:".length, url.indexOf(";")), data: url.slice(url.indexOf(",") + 1) };
}
