import * as z from "zod";
import { sliceWhole } from "../protocol/clip.ts";
import { CodeModeError } from "../protocol/errors.ts";
import type { Provider } from "./provider-list.ts";
import type { Extra } from "./refusals.ts";
import { CHOOSE_MODEL, LARGER_WINDOW, reachServer, setKey } from "./remedies.ts";

/** A stream that stalled, or ended before its reply did. */
export class BrokenReply extends Error {
  constructor(message = "The connection closed before the reply was complete.") {
    super(message);
  }
}

/** The request is larger than the model takes. `limit` is the window in tokens, if the provider named it. */
export class WindowExceeded extends CodeModeError {
  readonly limit: number | undefined;

  constructor(message: string, limit: number | undefined) {
    super("model_failed", message);
    this.limit = limit;
  }
}

export interface Account {
  provider: Provider;
  name: string;
  apiKey: string | undefined;
  baseURL: string | undefined;
}

/** A failed request, in words for the person, and what may be done about it. */
export interface Fault {
  code: "model_auth" | "model_failed";
  cause: string;
  remedy: string;
  /** How often the same request is worth repeating. */
  retries: number;
  /** The wait that the provider asked for. */
  retryAfterMs?: number;
  /** The parts of the request that the provider may be objecting to, likeliest first. */
  refused?: Extra[];
  overflow?: { limit: number | undefined };
  /** The provider has no model of this name. */
  unknownModel?: true;
}

/** The fields that the SDKs' HTTP errors and in-stream errors share. */
const SdkError = z.object({
  name: z.string().optional(),
  message: z.string(),
  url: z.string().optional(),
  statusCode: z.number().optional(),
  isRetryable: z.boolean().optional(),
  responseHeaders: z.record(z.string(), z.string()).optional(),
  responseBody: z.string().optional(),
  code: z.union([z.string(), z.number()]).nullish(),
});
type SdkError = z.infer<typeof SdkError>;

const RETRIES = 4;
const MAX_QUOTED = 400;
/** Anything shorter is a placeholder for a local server, and masking it would garble ordinary words. */
const MIN_SECRET = 6;

const BAD_KEY = /API[_ ]key[_ ](?:invalid|not valid|expired)/i;
const NO_CREDIT = /insufficient_quota|credit balance|PerDay|usage limits/;
const TOO_LONG =
  /context[_ ](?:length|window|size|limit)|(?:prompt|input) (?:is )?too long|token count.{0,40}exceeds|request too large|maximum prompt length|reduce the length of the messages|exceed(?:s|ed) (?:model )?token limit|maximum model length/i;
const LIMIT =
  /(?:> |maximum (?:context|prompt|model) length (?:is|of) |tokens allowed \(?|context length of only |context size \(|n_ctx"?: ?|\bLimit |limit of |with (?=\d+ maximum))(\d{4,})/;
const NO_TOOLS = /(?:not|that) support tool|tool.{0,20}(?:not supported|requires --)/i;
const NO_SUCH_MODEL = /model_not_found|(?:unknown|invalid|not a valid) model|model.{0,100}(?:not found|not exist)/i;
const REFUSALS: [Extra, RegExp][] = [
  ["bareCalls", /reasoning_content.{0,60}(?:missing|passed back)|missing.{0,20}reasoning_content/i],
  ["userAfterResult", /role 'user' after role 'tool'|roles must alternate/i],
  ["reasoning", /encrypted.content|signature|reasoning_content|reasoning_details|thinking.{0,40}(?:modified|prefix)/i],
  ["summaries", /reasoning.summar|include_?thoughts|thinking.{0,40}(?:not supported|not enabled|display)/i],
  ["effort", /effort|thinking/i],
  ["freeform", /['"`]custom['"`]|custom.tool/i],
  ["images", /image|multimodal|\bvision\b/i],
];

/** Undefined unless the words say that the request is too large for the model. */
export function overflowIn(words: string): Fault["overflow"] {
  return TOO_LONG.test(words) ? { limit: Number(LIMIT.exec(words)?.[1]) || undefined } : undefined;
}

function retryAfterMs({ responseHeaders: headers = {}, responseBody = "" }: SdkError): number | undefined {
  const after = headers["retry-after"] ?? "";
  const googleSeconds = /"retryDelay":\s*"([\d.]+)s"/.exec(responseBody)?.[1];
  const candidates = [
    Number(headers["retry-after-ms"]),
    Number(after || googleSeconds) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = candidates.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** The provider's own words, short, and without the key, which some servers repeat. */
function quote({ message, responseBody = "" }: SdkError, { apiKey = "" }: Account): string {
  // With a body that it cannot read, an SDK gives only the status text.
  const raw = /^[{[]/.test(responseBody) && !responseBody.includes('"message"') ? responseBody : message;
  const text = (apiKey.length < MIN_SECRET ? raw : raw.replaceAll(apiKey, "[key]")).replace(/\s+/g, " ").trim();
  return text.length > MAX_QUOTED ? `${sliceWhole(text, 0, MAX_QUOTED)}…` : text.replace(/\.$/, "");
}

export function diagnose(thrown: unknown, account: Account): Fault {
  const error = SdkError.safeParse(thrown).data ?? { message: JSON.stringify(thrown) };
  const { provider, name } = account;
  const { message } = error;
  // An error in mid-stream has its status as its code.
  const status = error.statusCode ?? (typeof error.code === "number" && error.code < 600 ? error.code : 0);
  const server = provider.needsBaseUrl ? "The model's server" : provider.label;
  const evidence = `${message} ${error.code ?? ""} ${error.responseBody?.slice(0, 10_000) ?? ""}`;
  const wait = retryAfterMs(error);
  const detail = [status >= 400 && `HTTP ${status}`, quote(error, account)].filter(Boolean).join(": ");
  const fault = (what: string, remedy: string, rest?: Partial<Fault>): Fault => ({
    code: "model_failed",
    cause: `${what} (${detail}).`,
    remedy,
    retries: 0,
    ...rest,
  });
  const passing = { retries: RETRIES, retryAfterMs: wait };

  if (status === 401 || BAD_KEY.test(evidence)) {
    const what = account.apiKey ? "did not accept the API key" : "needs an API key";
    return fault(`${server} ${what}`, setKey(provider), { code: "model_auth" });
  }
  // Google words its limit for each minute like OpenAI's empty account, but says how long to wait.
  if (status === 402 || NO_CREDIT.test(evidence) || (wait === undefined && /exceeded your.*quota/i.test(message))) {
    const remedy = `Check its billing and limits, or choose another model. ${CHOOSE_MODEL}`;
    return fault(`The ${provider.label} account is out of quota or credit`, remedy);
  }
  if (status === 403) {
    const remedy = `Use a key that has access, or another model. ${setKey(provider)}`;
    return fault(`${server} denied access to "${name}"`, remedy, { code: "model_auth" });
  }
  const overflow = overflowIn(evidence);
  if (overflow || status === 413) {
    const rest: Partial<Fault> = overflow ? { overflow } : { overflow: { limit: undefined }, refused: ["images"] };
    return fault(`The thread is too long for "${name}"`, LARGER_WINDOW, rest);
  }
  const refused = REFUSALS.flatMap(([extra, pattern]) => (pattern.test(evidence) ? extra : []));
  if (NO_TOOLS.test(evidence) && refused.length === 0) {
    return fault(`"${name}" cannot call tools`, `Choose a model that can. ${CHOOSE_MODEL}`);
  }
  if (status === 429) return fault(`${server} is limiting requests`, "Wait a little, then try again.", passing);
  if (status >= 500 || status === 408 || status === 409) {
    // Local servers answer 500 to an image that their model cannot take, and to what its template refuses.
    return fault(`${server} failed`, "Try again.", { ...passing, refused: status === 500 ? refused : [] });
  }
  if (status >= 400) {
    if (status !== 404 && !NO_SUCH_MODEL.test(evidence)) {
      return fault(`${server} refused the request`, "Try a new thread or another model.", { refused });
    }
    const remedy = `Check the model's name, and the base URL if you set one. ${CHOOSE_MODEL}`;
    return fault(`${server} has no model "${name}" at ${error.url ?? "its address"}`, remedy, {
      refused,
      unknownModel: true,
    });
  }
  if (status === 0 && error.url !== undefined) {
    const remedy = reachServer(provider);
    // A server that is not running should be reported at once; a network that drops out gets longer.
    const retries = message.includes("ECONNREFUSED") ? 2 : RETRIES;
    return fault(`Cannot reach ${URL.parse(error.url)?.origin}`, remedy, { retries });
  }
  return fault(`${server} sent no complete reply`, "Try again. If it keeps failing, check the base URL.", {
    ...passing,
    refused,
  });
}
