import type { ModelContent } from "../models/model.ts";
import type { Content } from "../protocol/content.ts";
import { acceptedImage, IMAGE_RULE } from "../tools/files/images.ts";
import type { Observation } from "./session/cell.ts";

const MAX_IMAGES = 20;

/** Cuts text to the model's budget. */
type Fit = (text: string) => Promise<string>;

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
    else {
      const image = acceptedImage(piece);
      if (image) images.push(image);
      else lines.push(`[image left out: it must be ${IMAGE_RULE}]`);
    }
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
