import type { ModelContent } from "../models/model.ts";
import type { Content, ImageContent } from "../protocol/content.ts";
import type { Observation } from "./session/cell.ts";

const MAX_IMAGES = 20;
/** The lowest limit among the providers, in characters of base64. */
const MAX_IMAGE_LENGTH = 5 * 1024 * 1024;
/** The formats that every provider takes, each with the start of its bytes. A refused image would fail every later request. */
const ACCEPTED_IMAGE = /^data:image\/(png;base64,iVBORw0KGg|jpeg;base64,\/9j\/|gif;base64,R0lGOD|webp;base64,UklGR)/;

export const IMAGE_RULE = "a PNG, JPEG, GIF or WebP of at most 3.7 MB";

/** Cuts text to the model's budget. */
type Fit = (text: string) => Promise<string>;

export function isAcceptedImage({ url }: ImageContent): boolean {
  return url.length <= MAX_IMAGE_LENGTH && ACCEPTED_IMAGE.test(url);
}

function statusLine({ status, cellId }: Pick<Observation, "status" | "cellId">): string {
  if (status === "inProgress") return `Script running with cell ID ${cellId}`;
  return status === "lost" ? "Script failed" : `Script ${status}`;
}

function header(status: string, elapsedMs: number): string {
  return `${status}\nWall time ${(elapsedMs / 1000).toFixed(1)} seconds\nOutput:\n`;
}

/** Splits output into lines of text and the images that a model can be shown. */
function sortOutput(output: readonly Content[]): { lines: string[]; images: ModelContent[] } {
  const lines: string[] = [];
  const images: ModelContent[] = [];
  for (const piece of output) {
    if (piece.type === "text") lines.push(piece.text);
    else if (piece.type === "audio") lines.push("[audio left out: it is not passed to the model]");
    else if (images.length === MAX_IMAGES) lines.push(`[image left out: a result holds at most ${MAX_IMAGES}]`);
    else if (isAcceptedImage(piece)) images.push(piece);
    else lines.push(`[image left out: it must be ${IMAGE_RULE}]`);
  }
  return { lines, images };
}

/** Output as a model can take it: one text, then the images. */
export async function fitContent(
  output: readonly Content[],
  fit: Fit,
): Promise<{ text: string; images: ModelContent[] }> {
  const { lines, images } = sortOutput(output);
  return { text: await fit(lines.join("\n")), images };
}

/** The result of `exec` or `wait`, in Codex's format. */
export async function describeObservation(
  observation: Observation,
  elapsedMs: number,
  fit: Fit,
  fitError: Fit = fit,
): Promise<ModelContent[]> {
  const { status, output, error, report } = observation;
  const { text, images } = await fitContent(output, fit);
  const parts = text === "" ? [] : [text];
  // Cut apart from the output, so that a small budget never hides why the cell ended.
  if (error !== null) parts.push(status === "terminated" ? error : `Script error:\n${await fitError(error)}`);
  if (report) parts.push(`\n${report}`);
  return [{ type: "text", text: header(statusLine(observation), elapsedMs) + parts.join("\n") }, ...images];
}

/** The result of an `exec` or `wait` that reached no cell. */
export function describeRefusal(message: string): ModelContent[] {
  return [{ type: "text", text: `${header("Script failed", 0)}Script error:\n${message}` }];
}
