import type { Mask } from "../../base/mask.ts";
import { truncate } from "../../base/truncate.ts";
import { digest } from "../../os/digest.ts";
import { showOutput } from "../../tools/shell/result.ts";
import type { HookThread } from "./hook-thread.ts";
import { type Hook, nameOf } from "./hook.ts";

const MAX_TEXT_TOKENS = 2500;
/** For all that hooks add to one request. */
const MAX_NOTES_LENGTH = 30_000;

/** Masks and bounds what hooks say, and passes it on to the model. It is bounded as a whole too, since one cell can run a hook 500 times. */
export class HookMessages {
  readonly #thread: HookThread;
  readonly #mask: Mask;
  /** The notes that the model has yet to get: the topic of one, and the length of all. */
  #waiting = { topic: "", length: 0 };

  constructor(thread: HookThread, mask: Mask) {
    this.#thread = thread;
    this.#mask = mask;
  }

  /** A hook's text as it may be shown. It is masked first, since a cut could leave half a secret. */
  clean(text: string): string {
    return truncate(showOutput(text, this.#mask).trim(), MAX_TEXT_TOKENS);
  }

  /** A sentence about a hook, such as "The Stop hook `npm test` failed." */
  about(hook: Hook, rest: string): string {
    return `The ${nameOf({ ...hook, command: this.#mask.apply(hook.command) })} ${this.clean(rest)}`;
  }

  tellModel(text: string): void {
    const { recorder, contents } = this.#thread;
    if (!contents.history.isWaiting(this.#waiting.topic)) this.#waiting.length = 0;
    const fits = this.#waiting.length + text.length <= MAX_NOTES_LENGTH;
    const note = fits ? text : "The user's hooks said more, which is left out.";
    const topic = `hook ${digest(note, 16)}`;
    if (contents.history.isWaiting(topic)) return;
    this.#waiting = { topic, length: this.#waiting.length + note.length };
    recorder.record({ type: "note", topic, text: note });
  }
}
