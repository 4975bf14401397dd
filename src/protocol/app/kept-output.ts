import { sliceWhole } from "../../base/text.ts";
import type { Content } from "../content.ts";

/** How much of an output a thread keeps to show. Text is counted in characters. */
export const OUTPUT_LIMITS = { commandOutput: 32_768, cellText: 65_536, cellMedia: 4_194_304, cellPieces: 2000 };

const GAP = "… output left out …";

/** Keeps the end of a command's output, where errors and summaries usually are. */
export function keepCommandOutput(output: string): string {
  if (output.length <= OUTPUT_LIMITS.commandOutput) return output;
  return `${GAP}\n${sliceWhole(output, output.length - OUTPUT_LIMITS.commandOutput)}`;
}

/** The pieces that fit half of each budget, from one end. */
function takeHalf(output: readonly Content[], end: "head" | "tail"): Content[] {
  const taken: Content[] = [];
  let [text, media] = [OUTPUT_LIMITS.cellText / 2, OUTPUT_LIMITS.cellMedia / 2];
  const count = OUTPUT_LIMITS.cellPieces / 2;
  for (const piece of end === "head" ? output.slice(0, count) : output.slice(-count).reverse()) {
    if (piece.type !== "text") {
      if ((media -= piece.url.length) < 0) break;
    } else if (piece.text.length > text) {
      const part = end === "head" ? sliceWhole(piece.text, 0, text) : sliceWhole(piece.text, piece.text.length - text);
      if (part) taken.push({ type: "text", text: part });
      break;
    } else {
      text -= piece.text.length;
    }
    taken.push(piece);
  }
  return end === "head" ? taken : taken.reverse();
}

/** A cell's output, or its start and end with a marked gap once it is over a budget. */
export function keepCellOutput(output: Content[]): Content[] {
  let [text, media] = [0, 0];
  for (const piece of output) {
    if (piece.type === "text") text += piece.text.length;
    else media += piece.url.length;
  }
  if (text <= OUTPUT_LIMITS.cellText && media <= OUTPUT_LIMITS.cellMedia && output.length <= OUTPUT_LIMITS.cellPieces)
    return output;
  const head = takeHalf(output, "head");
  const last = head.at(-1);
  if (last?.type !== "text" || last.text !== GAP) head.push({ type: "text", text: GAP });
  return head.concat(takeHalf(output, "tail"));
}
