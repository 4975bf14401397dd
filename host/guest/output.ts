import { tell } from "./bridge.ts";
import { Error, String, stringify, TypeError } from "./intrinsics.ts";

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});

/** A primitive as it prints, and an object as JSON. An error has nothing to show as JSON, so it prints too. */
export function format(value: unknown): string {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  return (stringify(value) as string | undefined) ?? "undefined";
}

export function text(value: unknown): void {
  tell("text", format(value));
}

export function notify(value: unknown): void {
  const message = format(value);
  if (message.trim() === "") throw new TypeError("notify needs some text.");
  tell("notify", message);
}

function dataUrl(value: unknown, kind: "image" | "audio"): string {
  const { type, data, mimeType, [`${kind}_url`]: given } = fieldsOf(value);
  let url = typeof value === "string" ? value : given;
  if (url === undefined && type === kind && typeof data === "string" && data !== "") {
    const mime = typeof mimeType === "string" && mimeType !== "" ? mimeType : "application/octet-stream";
    url = /^data:/i.test(data) ? data : `data:${mime};base64,${data}`;
  }
  if (typeof url === "string" && /^data:/i.test(url)) return url;
  throw new TypeError(`${kind} takes a data: URL, { ${kind}_url } with one, or an MCP ${kind} block.`);
}

export function image(value: unknown, detail?: unknown): void {
  const url = dataUrl(value, "image");
  const fields = fieldsOf(value);
  const chosen = detail ?? fields["detail"] ?? fieldsOf(fields["_meta"])["codex/imageDetail"] ?? "high";
  if (chosen !== "auto" && chosen !== "low" && chosen !== "high" && chosen !== "original") {
    throw new TypeError('An image\'s detail is "auto", "low", "high" or "original".');
  }
  tell("image", url, chosen);
}

export function audio(value: unknown): void {
  tell("audio", dataUrl(value, "audio"));
}

export function generatedImage(value: unknown): void {
  const hint = fieldsOf(value)["output_hint"];
  if (hint !== undefined && hint !== null && typeof hint !== "string") throw new TypeError("output_hint must be text.");
  image(value);
  if (typeof hint === "string") text(hint);
}

export function content(blocks: unknown): void {
  for (const block of Symbol.iterator in fieldsOf(blocks) ? (blocks as Iterable<unknown>) : [blocks]) {
    const { type, text: body } = fieldsOf(block);
    if (type === "text" && typeof body === "string") text(body);
    else if (type === "image") image(block);
    else if (type === "audio") audio(block);
    else if (type === "resource" || type === "resource_link") text(block);
    else throw new TypeError("content takes MCP blocks of type text, image, audio, resource or resource_link.");
  }
}
