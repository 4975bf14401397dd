import { tell } from "./bridge.ts";
import { format } from "./format.ts";
import { apply, isArray, Map, Set, TypeError } from "./intrinsics.ts";

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});

let hasPrinted = false;

export const isSilent = (): boolean => !hasPrinted;

function print(...message: Parameters<typeof tell<"text" | "notify" | "image" | "audio">>): void {
  hasPrinted = true;
  apply(tell, undefined, message);
}

/** `forEach(text)` passes each value with its key and its collection, which are not meant to be printed. */
function isFromForEach(values: unknown[]): boolean {
  if (values.length !== 3) return false;
  const { 0: value, 1: key, 2: all } = values;
  if (all instanceof Map) return all.has(key) && Object.is(all.get(key), value);
  if (all instanceof Set) return Object.is(key, value) && all.has(value);
  const isList = isArray(all) || ArrayBuffer.isView(all);
  return isList && typeof key === "number" && key in all && Object.is((all as unknown[])[key], value);
}

function lineOf(values: unknown[]): string {
  let line = format(values[0]);
  if (!isFromForEach(values)) for (let at = 1; at < values.length; at++) line += ` ${format(values[at])}`;
  return line;
}

export function text(...values: unknown[]): void {
  print("text", lineOf(values));
}

export function notify(...values: unknown[]): void {
  const message = lineOf(values);
  if (message.trim() === "") throw new TypeError("notify needs some text.");
  print("notify", message);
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
  print("image", url, chosen);
}

export function audio(value: unknown): void {
  print("audio", dataUrl(value, "audio"));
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
