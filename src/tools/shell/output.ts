import { CodeModeError } from "../../base/errors.ts";
import { cutToFit, describeEnds } from "../../base/excerpt.ts";
import type { Mask } from "../../base/mask.ts";
import { countNewlines, sliceWhole } from "../../base/text.ts";
import { countTokens } from "../../base/truncate.ts";
import { keepCommandOutput, OUTPUT_LIMITS } from "../../protocol/app/kept-output.ts";
import { MAX_BYTES, MAX_SIZE } from "../limits.ts";
import { showOutput } from "./result.ts";

const REPORT_MS = 50;
/** The characters kept from each end of an output that is over the limit. */
const EDGE = 262_144;
const QUOTED_TAIL = 2000;

/** Passes output on while a command runs: a few times a second, and only the newest part of a flood. */
export class LiveOutput {
  readonly #report: (text: string) => void;
  #pending = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(report: (text: string) => void) {
    this.#report = report;
  }

  add(text: string): void {
    this.#pending = text.length > OUTPUT_LIMITS.commandOutput ? text : keepCommandOutput(this.#pending + text);
    this.#timer ??= setTimeout(() => this.flush(), REPORT_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    if (this.#pending) this.#report(keepCommandOutput(this.#pending));
    [this.#pending, this.#timer] = ["", undefined];
  }
}

/** The first chunks that together hold more than `EDGE` characters. */
function coveringEdge(chunks: readonly string[]): string[] {
  let characters = 0;
  return chunks.slice(0, chunks.findIndex((chunk) => (characters += chunk.length) > EDGE) + 1);
}

/** A command's whole output up to the limit, and its two ends past that. */
export class CapturedOutput {
  #bytes = 0;
  #chunks: string[] = [];
  #characters = 0;
  #newlines = 0;
  /** Set once the output is over the limit. From then on `#chunks` is only its end. */
  #head: string | undefined;

  get tokens(): number {
    return countTokens(this.#bytes);
  }

  add(text: string): void {
    this.#chunks.push(text);
    this.#characters += text.length;
    this.#newlines += countNewlines(text);
    this.#bytes += Buffer.byteLength(text);
    if (this.#bytes <= MAX_BYTES || this.#characters < 4 * EDGE) return;
    // Only the ends are joined, since joining it all would double the memory in use.
    this.#head ??= sliceWhole(coveringEdge(this.#chunks).join(""), 0, EDGE);
    const end = coveringEdge(this.#chunks.toReversed()).reverse().join("");
    this.#chunks = [sliceWhole(end, end.length - EDGE)];
    this.#characters = EDGE;
  }

  /** The output, cut only if the caller gave `maxTokens`. `state` completes "The command …" in an error. */
  text(maxTokens: number | undefined, state: string, mask: Mask): string {
    const whole = this.#chunks.join("");
    if (this.#head === undefined && (maxTokens === undefined || this.tokens <= maxTokens)) return whole;
    // Before the cut, which could leave half a secret, and should not spend the budget on redrawn lines.
    const kept = showOutput(whole, mask);
    if (this.#head === undefined) return cutToFit(kept, maxTokens ?? Infinity);
    if (maxTokens === undefined) {
      throw new CodeModeError(
        "limit_exceeded",
        `The command ${state}, but its output is over the limit of ${MAX_SIZE}. ` +
          `Pass max_output_tokens, or send the output to a file. It ended with:\n${sliceWhole(kept, kept.length - QUOTED_TAIL)}`,
      );
    }
    const [start, end] = [Buffer.from(showOutput(this.#head, mask)), Buffer.from(kept)];
    return describeEnds({ start, end, bytes: this.#bytes, newlines: this.#newlines }, maxTokens);
  }
}
