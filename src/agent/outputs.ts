import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { Cut } from "../protocol/items.ts";
import type { Settings } from "../protocol/settings.ts";
import { countTokens, truncate } from "../protocol/truncate.ts";
import type { Blobs } from "./blobs.ts";
import type { Recorder } from "./recorder.ts";

export interface OutputPorts {
  recorder: Recorder;
  blobs: Blobs;
  settings: () => Settings;
}

function given(text: string, { outputId, givenTokens }: Cut): string {
  return `${truncate(text, givenTokens)}\n[The whole output is kept: read_output({ id: ${outputId} })]`;
}

/** Fits results to the model's budget, and keeps whole each one that it had to cut. */
export class Outputs {
  readonly #ports: OutputPorts;

  constructor(ports: OutputPorts) {
    this.#ports = ports;
  }

  /** `text` is masked already. The model may ask for less than the user's setting allows, and never for more. */
  async fit(text: string, source: { markCut(cut: Cut): void }, askedTokens = Infinity): Promise<string> {
    const { recorder, blobs, settings } = this.#ports;
    const givenTokens = Math.min(askedTokens, settings().maxOutputTokens);
    const totalTokens = countTokens(Buffer.byteLength(text));
    if (totalTokens <= givenTokens) return text;
    try {
      const hash = await blobs.keep(Buffer.from(text));
      const cut = { outputId: recorder.data.outputs.size + 1, totalTokens, givenTokens };
      recorder.record({ type: "output", ...cut, hash });
      source.markCut(cut);
      return given(text, cut);
    } catch (error) {
      return `${truncate(text, givenTokens)}\n[The rest could not be kept: ${messageOf(error)}]`;
    }
  }

  async read(outputId: number, form: "whole" | "given"): Promise<string> {
    const saved = this.#ports.recorder.data.outputs.get(outputId);
    if (!saved) throw new CodeModeError("not_found", `There is no output ${outputId}. A cut result names its id.`);
    const text = (await this.#ports.blobs.load(saved.hash)).toString();
    return form === "whole" ? text : given(text, saved);
  }
}
