import { abortable } from "../../base/abortable.ts";
import type { ModelRequest } from "../../models/model.ts";
import { digest } from "../../os/digest.ts";
import { textOf } from "../../protocol/content.ts";

/** About 1,024 tokens. Providers cache nothing shorter. */
const CACHEABLE_LENGTH = 4096;
/** How long providers keep a prefix after its last use. */
const CACHE_MS = 5 * 60_000;
/** A model can reason in silence for minutes, long after it has read the prefix. */
const LONGEST_WAIT_MS = 10_000;
const MAX_PREFIXES = 256;

/** Names the start of a request, if that is long enough to be cached. */
function prefixOf(modelId: string, { cacheKey, tools, instructions, messages }: ModelRequest): string | undefined {
  const [first] = messages;
  const fixed = tools.map(({ description }) => description).join("") + instructions;
  const missing = CACHEABLE_LENGTH - fixed.length;
  const start = missing > 0 && first?.role === "user" ? textOf(first.content).slice(0, missing) : "";
  return start.length < missing ? undefined : digest([modelId, cacheKey, fixed, start], 32);
}

/**
 * A provider caches a prefix once it has begun to answer, so requests that are sent together all pay for it in full.
 * Of those that share one, the first goes alone.
 */
export class PrefixWarming {
  /** The least recently used comes first. */
  readonly #prefixes = new Map<string, { cached: Promise<void>; usedAtMs: number }>();

  /** Resolves when the request may be sent. The first gets a function to call once its reply begins, or it ends. */
  async awaitTurn(modelId: string, request: ModelRequest, signal: AbortSignal): Promise<(() => void) | undefined> {
    const prefix = prefixOf(modelId, request);
    if (prefix === undefined) return undefined;
    const known = this.#prefixes.get(prefix);
    if (known && Date.now() - known.usedAtMs < CACHE_MS) {
      this.#use(prefix, known.cached);
      await abortable(known.cached, signal);
      return undefined;
    }
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, LONGEST_WAIT_MS);
    this.#use(prefix, promise);
    return () => {
      clearTimeout(timer);
      resolve();
    };
  }

  #use(prefix: string, cached: Promise<void>): void {
    this.#prefixes.delete(prefix);
    this.#prefixes.set(prefix, { cached, usedAtMs: Date.now() });
    const [oldest] = this.#prefixes.keys();
    if (oldest && this.#prefixes.size > MAX_PREFIXES) this.#prefixes.delete(oldest);
  }
}
