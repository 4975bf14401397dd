import { randomUUID } from "node:crypto";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import { resolvePath } from "../../os/paths.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import { ImageDetail } from "../../protocol/content.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import type { ThreadTool } from "../tool.ts";
import { readBytes } from "./read-file.ts";

/** In base64 this is the 5 MB that the strictest provider takes. A larger one would fail every later request. */
const MAX_IMAGE_BYTES = 3_750_000;
/** The formats that every provider takes, by their first bytes. */
// oxlint-disable-next-line no-control-regex -- file signatures
const SIGNATURES = { png: /^\x89PNG\r\n\x1a\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

const Input = toolArguments({ path: SystemText.min(1), detail: ImageDetail.optional() });
const Output = z.object({ image_url: z.string(), detail: ImageDetail.optional() });

/** An image file as a data URL. Errors call it `name`. */
export async function readImage(path: string, name: string, signal: AbortSignal): Promise<string> {
  const bytes = await readBytes(path, name, signal).catch(cannot("read", name));
  const [format] = Object.entries(SIGNATURES).find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!format)
    throw new CodeModeError("tool_failed", `${name} is not a PNG, JPEG, GIF or WebP image. Convert it first.`);
  if (bytes.length > MAX_IMAGE_BYTES)
    throw new CodeModeError("limit_exceeded", `${name} is over the limit of 3.75 MB. Scale it down first.`);
  return `data:image/${format};base64,${bytes.toString("base64")}`;
}

export const viewImage: ThreadTool<{ events: EventSink }, z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "view_image",
  description: "Reads a PNG, JPEG, GIF or WebP file. In a cell, pass the result to image() to see it.",
  input: Input,
  output: Output,
  open: ({ events }) => ({
    async plan({ path: name, detail }, { cwd, origin: { turnId, cellId } }) {
      const path = resolvePath(cwd, name);
      return {
        kind: "read",
        action: { kind: "read", path },
        subject: name,
        async run(signal) {
          const url = await readImage(path, name, signal);
          const item = { type: "imageView", id: randomUUID() as ItemId, cellId, path } as const;
          events.emit({ method: "item/completed", params: { turnId, item } });
          return { image_url: url, detail };
        },
      };
    },
  }),
  format: ({ image_url, detail }) => [{ type: "image", url: image_url, detail }],
};
