import { CodeModeError } from "../base/errors.ts";
import type { TokenCounts } from "../protocol/app/usage.ts";
import type { RequestFeature } from "./refusals.ts";

/** A stream that ended before its reply did. */
export class BrokenReply extends Error {
  /** The provider's figures, if it sent any. */
  readonly usage: TokenCounts | undefined;

  constructor(message = "The connection closed before the reply was complete.", usage?: TokenCounts) {
    super(message);
    this.usage = usage;
  }
}

/** A stream that fell silent. */
export class StalledReply extends BrokenReply {}

/** A request was not repeated, because its sender has a newer one. */
export class OutdatedRequest extends Error {}

/** The request is larger than the model takes. `limit` is the window in tokens, if the provider named it. */
export class WindowExceeded extends CodeModeError {
  readonly limit: number | undefined;

  constructor(message: string, limit: number | undefined) {
    super("model_failed", message);
    this.limit = limit;
  }
}

/** The provider refused what the request holds, for no reason that we recognise as final. */
export class RequestRefused extends CodeModeError {
  constructor(message: string) {
    super("model_failed", message);
  }
}

/** A refusal that only the request's size marks as an overflow. `limit` is the size of the last accepted request. */
export class SuspectedOverflow extends WindowExceeded {}

/** A failed request, in words for the person, and what may be done about it. */
export interface Fault {
  code: "model_auth" | "model_failed";
  cause: string;
  remedy: string;
  /** How often the same request is worth repeating. */
  retries: number;
  /** The provider wants fewer requests. */
  isRateLimit?: true;
  /** The wait that the provider asked for. */
  retryAfterMs?: number;
  /** The parts of the request that the provider may be objecting to, likeliest first. */
  refused?: RequestFeature[];
  overflow?: { limit: number | undefined };
  /** A smaller request might be accepted, whatever the words say. */
  mayBeOverflow?: boolean;
  /** The provider has no model of this name. */
  unknownModel?: true;
}

const TOO_LONG =
  /context[_ ](?:length|window|size|limit)|(?:prompt|input) (?:is )?too long|token count.{0,40}exceeds|request too large|maximum prompt length|reduce the length of the messages|exceed(?:s|ed) (?:model )?token limit|model[_ ]length/i;
const LIMIT =
  /(?:> |maximum (?:context|prompt|model) length (?:is|of) |tokens allowed \(?|context length of only |context size \(|n_ctx"?: ?|\bLimit |limit of |token limit: |with (?=\d+ maximum))(\d{4,})/;

/** Undefined unless the words say that the request is too large for the model. */
export function overflowIn(words: string): Fault["overflow"] {
  return TOO_LONG.test(words) ? { limit: Number(LIMIT.exec(words)?.[1]) || undefined } : undefined;
}
