import { CodeModeError } from "../src/base/errors.ts";
import type { Attachment } from "../src/protocol/app/attachments.ts";
import type { EditorLink } from "./state/editor-link.ts";

/** Providers scale a larger picture down or refuse it. */
const MAX_SIDE = 2000;
const MAX_BYTES = 2_000_000;
const THUMBNAIL_SIDE = 32;

function encode(picture: ImageBitmap, side: number, type: string): Promise<Blob> {
  const scale = Math.min(1, side / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  canvas.getContext("2d")?.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type, quality: 0.85 });
}

function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsDataURL(blob);
  });
}

/** Re-encodes the image, which gives a format that every provider accepts and strips metadata such as location. */
export async function keepPastedImage(editor: EditorLink, file: File): Promise<Attachment> {
  const picture = await createImageBitmap(file).catch(() => {
    throw new CodeModeError("invalid_input", `${file.name} cannot be read as a picture. Paste a PNG or a JPEG.`);
  });
  const png = await encode(picture, MAX_SIDE, "image/png");
  const url = await dataUrlOf(png.size <= MAX_BYTES ? png : await encode(picture, MAX_SIDE, "image/jpeg"));
  const thumbnail = await dataUrlOf(await encode(picture, THUMBNAIL_SIDE, "image/png"));
  return { kind: "image", label: file.name, id: await editor.ask("keepImage", { url }), thumbnail };
}
