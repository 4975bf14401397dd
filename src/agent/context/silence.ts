import type { Recorder } from "../../journal/recorder.ts";
import type { Model, ModelProgress } from "../../models/model.ts";
import { readyForRetry } from "../../models/sdk-model.ts";

const SILENCE_MS = 60_000;

/** Tells a thread's clients when its model has sent nothing for a minute, and lets the person send the request again. */
export class SilenceWatch {
  readonly #recorder: Recorder;
  #attempt: AbortController | undefined;
  #clock: NodeJS.Timeout | undefined;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  /** Does nothing unless the model is silent, since it may have begun to answer just before the person asked. */
  resend(): void {
    if (this.#recorder.state.silentSinceMs !== null) this.#attempt?.abort();
  }

  wrap(model: Model): Model {
    return {
      ...model,
      // To learn the window, a local server may have to load the model.
      window: (needed, signal) => this.#withResends((attempt) => model.window(needed, attempt), signal),
      respond: (request, onProgress, signal) => {
        const hear = (progress: ModelProgress): void => {
          this.#restartClock();
          onProgress(progress);
        };
        const beforeResend = async (): Promise<void> => {
          onProgress({ type: "retry", cause: "Sending the request again.", delayMs: 0 });
          request = await readyForRetry(request);
        };
        return this.#withResends((attempt) => model.respond(request, hear, attempt), signal, beforeResend);
      },
    };
  }

  /** Runs `send` with the clock going, and again each time that the person calls `resend`. */
  async #withResends<Result>(
    send: (signal: AbortSignal) => Promise<Result>,
    signal: AbortSignal,
    beforeResend?: () => Promise<void>,
  ): Promise<Result> {
    for (;;) {
      const attempt = (this.#attempt = new AbortController());
      this.#restartClock();
      try {
        return await send(AbortSignal.any([signal, attempt.signal]));
      } catch (error) {
        if (signal.aborted || !attempt.signal.aborted) throw error;
      } finally {
        this.#stopClock();
      }
      await beforeResend?.();
    }
  }

  #restartClock(): void {
    this.#stopClock();
    const sinceMs = Date.now();
    this.#clock = setTimeout(() => this.#report(sinceMs), SILENCE_MS);
  }

  #stopClock(): void {
    clearTimeout(this.#clock);
    this.#report(null);
  }

  #report(sinceMs: number | null): void {
    if (sinceMs === this.#recorder.state.silentSinceMs) return;
    this.#recorder.emit({ method: "model/silent", params: { turnId: this.#recorder.currentTurn, sinceMs } });
  }
}
