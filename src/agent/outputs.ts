import { CodeModeError, messageOf } from "../base/errors.ts";
import { cutToFit, describeMissing, endsOf, excerpt } from "../base/excerpt.ts";
import { countTokens } from "../base/truncate.ts";
import type { ThreadContents } from "../journal/contents.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { Cut } from "../protocol/app/items.ts";

function given(text: string, { outputId, givenTokens }: Cut, bytes: Buffer): string {
  const { text: kept, missing } = excerpt(endsOf(text, bytes), givenTokens);
  const range = `read_output({ id: ${outputId}, start_line: ${missing.first}, end_line: ${missing.last} })`;
  return `${kept}\n[${describeMissing(missing)}, in ${range}. All of it: read_output({ id: ${outputId} })]`;
}

/** Fits results to the model's budget, and keeps whole each one that it had to cut. */
export class Outputs {
  readonly #thread: ThreadScope;

  constructor(thread: ThreadScope) {
    this.#thread = thread;
  }

  /** `text` is masked already. The model may ask for less than the user's setting allows, and never for more. */
  async fit(text: string, source: { markCut(cut: Cut): void }, askedTokens = Infinity): Promise<string> {
    const { recorder, contents, settings } = this.#thread;
    const givenTokens = Math.min(askedTokens, settings().maxOutputTokens);
    const bytes = Buffer.from(text);
    const totalTokens = countTokens(bytes.length);
    if (totalTokens <= givenTokens) return text;
    try {
      const hash = await contents.blobs.keep(bytes);
      const cut = { outputId: contents.outputs.size + 1, totalTokens, givenTokens };
      recorder.record({ type: "output", ...cut, hash });
      source.markCut(cut);
      return given(text, cut, bytes);
    } catch (error) {
      return `${cutToFit(text, givenTokens)}\n[The rest could not be kept: ${messageOf(error)}]`;
    }
  }
}

/** A result that was cut: whole, or as the model was given it. */
export async function readCutOutput(
  contents: ThreadContents,
  outputId: number,
  form: "whole" | "given",
): Promise<string> {
  const saved = contents.outputs.get(outputId);
  if (!saved) throw new CodeModeError("not_found", `There is no output ${outputId}. A cut result names its id.`);
  const bytes = await contents.blobs.load(saved.hash);
  const text = bytes.toString();
  return form === "whole" ? text : given(text, saved, bytes);
}
