import { RequestRefused, SuspectedOverflow } from "../../models/faults.ts";
import type { Model } from "../../models/model.ts";
import { requestTokens } from "./tokens.ts";

/** Servers word an overflow in more ways than can be listed, so a refused request's size is the evidence. */
export class AcceptedSizes {
  /** The tokens in the last request that each model accepted. */
  readonly #tokens = new Map<string, number>();

  /** Wraps a model so that the refusal of a request larger than that is a `SuspectedOverflow`. */
  wrap(model: Model): Model {
    return {
      ...model,
      respond: async (request, onProgress, signal) => {
        const tokens = requestTokens(request);
        try {
          const reply = await model.respond(request, onProgress, signal);
          this.#tokens.set(model.id, tokens);
          return reply;
        } catch (error) {
          const accepted = this.#tokens.get(model.id);
          const isSuspect = error instanceof RequestRefused && tokens > (accepted ?? 0);
          throw isSuspect ? new SuspectedOverflow(error.message, accepted) : error;
        }
      },
    };
  }
}
