import { randomUUID } from "node:crypto";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import { ImageDetail } from "../../protocol/content.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { locate } from "../paths.ts";
import type { ThreadTool } from "../tool.ts";
import { imageTypeOf, MAX_IMAGE_BYTES } from "./images.ts";
import { readBytes } from "./read-file.ts";

const Input = toolArguments({ path: SystemText.min(1), detail: ImageDetail.optional() });
const Output = z.object({ image_url: z.string(), detail: ImageDetail.optional() });

/** An image file as a data URL. Errors call it `name`. */
export async function readImage(path: string, name: string, signal: AbortSignal): Promise<string> {
  const bytes = await readBytes(path, name, signal).catch(cannot("read", name));
  const type = imageTypeOf(bytes);
  if (!type) throw new CodeModeError("tool_failed", `${name} is not a PNG, JPEG, GIF or WebP image. Convert it first.`);
  if (bytes.length > MAX_IMAGE_BYTES)
    throw new CodeModeError("limit_exceeded", `${name} is over the limit of 3.75 MB. Scale it down first.`);
  return `data:${type};base64,${bytes.toString("base64")}`;
}

export const viewImage: ThreadTool<{ events: EventSink }, z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "view_image",
  description: "Reads a PNG, JPEG, GIF or WebP file. In a cell, pass the result to image() to see it.",
  input: Input,
  output: Output,
  open: ({ events }) => ({
    async plan({ path: name, detail }, { cwd, tmp, origin: { turnId, cellId } }) {
      const path = locate({ cwd, tmp }, name);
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
