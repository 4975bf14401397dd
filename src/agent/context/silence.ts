import type { Recorder } from "../../journal/recorder.ts";
import { OutdatedRequest } from "../../models/faults.ts";
import type { Model, ModelProgress, ModelReply, ModelRequest } from "../../models/model.ts";

const SILENCE_MS = 60_000;

/** Tells a thread's clients when its model has sent nothing for a minute, and lets the person send the request again. */
export class SilenceWatch {
  readonly #recorder: Recorder;
  #attempt: AbortController | undefined;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  /** Does nothing unless the model is silent, since it may have begun to answer just before the person asked. */
  resend(): void {
    if (this.#recorder.state.silentSinceMs !== null) this.#attempt?.abort();
  }

  over(model: Model): Model {
    return {
      ...model,
      respond: async (request, onProgress, signal) => {
        for (;;) {
          const attempt = (this.#attempt = new AbortController());
          try {
            return await this.#watch(model, request, onProgress, AbortSignal.any([signal, attempt.signal]));
          } catch (error) {
            if (signal.aborted || !attempt.signal.aborted) throw error;
            onProgress({ type: "retry", cause: "Sending the request again.", delayMs: 0 });
            if (request.isOutdated?.()) throw new OutdatedRequest();
            if (request.reserveRetry) request = { ...request, maxOutputTokens: await request.reserveRetry() };
          }
        }
      },
    };
  }

  async #watch(
    model: Model,
    request: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ): Promise<ModelReply> {
    let heardAtMs = Date.now();
    const timer = setTimeout(() => this.#report(heardAtMs), SILENCE_MS);
    const hear = (progress: ModelProgress): void => {
      heardAtMs = Date.now();
      timer.refresh();
      this.#report(null);
      onProgress(progress);
    };
    try {
      return await model.respond(request, hear, signal);
    } finally {
      clearTimeout(timer);
      this.#report(null);
    }
  }

  #report(sinceMs: number | null): void {
    if (sinceMs === this.#recorder.state.silentSinceMs) return;
    this.#recorder.emit({ method: "model/silent", params: { turnId: this.#recorder.currentTurn, sinceMs } });
  }
}
