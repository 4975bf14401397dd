import * as z from "zod";
import { sliceWhole } from "../protocol/clip.ts";
import type { Extra } from "./prompt.ts";
import type { Provider } from "./provider-list.ts";
import { CHOOSE_MODEL, SET_BASE_URL, setKey } from "./remedies.ts";

/** A stream that stalled, or ended before its reply did. */
export class BrokenReply extends Error {
  constructor(message = "The connection closed before the reply was complete.") {
    super(message);
  }
}

export interface Account {
  provider: Provider;
  name: string;
  apiKey: string | undefined;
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
  /** The part of the request that the provider objects to. */
  refused?: Extra;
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
const TOO_LONG = /context[_ ](?:length|window|size)|(?:prompt|input) is too long|token count.*exceeds|too large/i;
const NO_SUCH_MODEL = /model_not_found|(?:unknown|invalid|not a valid) model|model.{0,100}(?:not found|not exist)/i;
const REFUSALS: [Extra, RegExp][] = [
  ["reasoning", /encrypted.content|signature|reasoning_content/i],
  ["freeform", /['"`]custom['"`]|custom.tool/i],
  ["images", /image|multimodal|vision\b/i],
];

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
  const { statusCode: status = 0, message } = error;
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
  if (status === 413 || TOO_LONG.test(evidence)) {
    return fault(
      `The thread is too long for "${name}"`,
      "Start a new thread, or choose a model with a larger context.",
    );
  }
  if (status === 429) return fault(`${server} is limiting requests`, "Wait a little, then try again.", passing);
  if (status >= 500 || status === 408 || status === 409) return fault(`${server} failed`, "Try again.", passing);
  if (status >= 400) {
    const refused = REFUSALS.find(([, pattern]) => pattern.test(evidence))?.[0];
    if (status !== 404 && !NO_SUCH_MODEL.test(evidence)) {
      return fault(`${server} refused the request`, "Try a new thread or another model.", { refused });
    }
    const remedy = `Check the model's name, and the base URL if you set one. ${CHOOSE_MODEL}`;
    return fault(`${server} has no model "${name}" at ${error.url ?? "its address"}`, remedy, { refused });
  }
  if (status === 0 && error.url !== undefined) {
    const remedy = `Check the network, that the server is running, and its base URL. ${SET_BASE_URL}`;
    // A server that is not running should be reported at once; a network that drops out gets longer.
    const retries = message.includes("ECONNREFUSED") ? 2 : RETRIES;
    return fault(`Cannot reach ${URL.parse(error.url)?.origin}`, remedy, { retries });
  }
  return fault(`${server} sent no complete reply`, "Try again. If it keeps failing, check the base URL.", passing);
}
