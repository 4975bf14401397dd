import { secretsOf, type ServedModel } from "./access.ts";
import { type Fault, overflowIn, StalledReply } from "./faults.ts";
import { parseProviderError } from "./provider-error.ts";
import type { RequestFeature } from "./refusals.ts";
import { CHOOSE_MODEL, LARGER_WINDOW, reachServer, SET_BASE_URL, setKey } from "./remedies.ts";
import { Unreachable } from "./transport.ts";

/** `busy` outlasts most per-minute rate limits. `few` is for a server that is not running or has stalled. */
const RETRIES = { few: 2, usual: 4, busy: 6 };

const BAD_KEY = /API[_ ]key[_ ](?:invalid|not valid|expired)/i;
const NO_CREDIT = /insufficient_quota|credit.balance|spend_limit|PerDay|usage limits/;
const POLICY = /(?:cyber|bio|content|misalignment)_policy|invalid_prompt|content_filter\b|was flagged/;
const NO_TOOLS = /(?:not|that) support tool|tool.{0,20}(?:not supported|requires --)/i;
const NO_SUCH_MODEL = /model_not_found|(?:unknown|invalid|not a valid) model|model.{0,100}(?:not found|not exist)/i;
const REFUSALS: [RequestFeature, RegExp][] = [
  ["maxTokens", /max_completion_tokens/],
  ["schema", /json.?schema|response.?format|structured.output|parse grammar/i],
  ["bareCalls", /reasoning_content.{0,60}(?:missing|passed back)|missing.{0,20}reasoning_content/i],
  ["unsignedCalls", /missing a thought_signature/i],
  ["userAfterResult", /role 'user' after role 'tool'|roles must alternate/i],
  ["reasoning", /encrypted.content|type 'reasoning'|signature|reasoning_details|thinking.{0,40}(?:modified|prefix)/i],
  ["anyReasoning", /reasoning_content|(?:property |assistant\W+)'?reasoning\b/i],
  ["summaries", /reasoning.summar|include_?thoughts|thinking.{0,40}(?:not supported|not enabled|display)/i],
  ["effort", /effort|thinking|think value/i],
  ["grammar", /grammar|\blark\b|tools\[\d+\]\.format/i],
  ["thinking", /thinking|adaptive|encrypted.content.{0,20}not supported|\breasoning\b|\bdeveloper\b/i],
  ["freeform", /['"`]custom['"`]|custom.tool/i],
  ["detail", /'original'/],
  ["images", /image|multimodal|\bvision\b/i],
];

function unreachable({ origin, message }: Unreachable, { provider }: ServedModel): Fault {
  const fault = { code: "model_failed", cause: `Cannot reach ${origin} (${message}).` } as const;
  if (/certificate/i.test(message)) {
    const remedy = "If the server or a proxy uses its own certificate authority, name its file in NODE_EXTRA_CA_CERTS.";
    return { ...fault, remedy, retries: 0 };
  }
  const retries = message.includes("ECONNREFUSED") ? RETRIES.few : RETRIES.usual;
  return { ...fault, remedy: reachServer(provider), retries };
}

/** Turns a failed request's error into its cause, its remedy and whether to retry. */
export function diagnose(thrown: unknown, model: ServedModel): Fault {
  if (thrown instanceof Unreachable) return unreachable(thrown, model);
  const { provider, name } = model;
  const { status, headers, url, summary, fullText, waitMs } = parseProviderError(thrown, secretsOf(model));
  const server = provider.defaultUrl ? provider.label : "The model's server";
  const detail = [status >= 300 && `HTTP ${status}`, summary].filter(Boolean).join(": ");
  const fault = (what: string, remedy: string, rest?: Partial<Fault>): Fault => ({
    code: "model_failed",
    cause: `${what} (${detail}).`,
    remedy,
    retries: 0,
    ...rest,
  });
  const transient = (retries: number): Partial<Fault> =>
    headers["x-should-retry"] === "false" ? {} : { retries, retryAfterMs: waitMs };
  const refused = REFUSALS.flatMap(([feature, pattern]) => (pattern.test(fullText) ? feature : []));

  if (status >= 300 && status < 400) {
    // The query is left out, as it may hold a secret.
    const place = headers.location?.split("?")[0] ?? "another address";
    return fault(
      `${server} redirects to ${place}`,
      `If you trust it with the key, make it the base URL. ${SET_BASE_URL}`,
    );
  }
  if (status === 401 || BAD_KEY.test(fullText)) {
    const what = model.apiKey || model.headers ? "did not accept the API key" : "needs an API key";
    return fault(`${server} ${what}`, setKey(provider), { code: "model_auth" });
  }
  // Google's per-minute limit and OpenRouter's concurrency limit are worded like an empty account, but they name a
  // wait.
  if (NO_CREDIT.test(fullText) || (waitMs === undefined && (status === 402 || /exceeded your.*quota/i.test(summary)))) {
    const remedy = `Check its billing and limits, or choose another model. ${CHOOSE_MODEL}`;
    return fault(`The ${provider.label} account is out of quota or credit`, remedy);
  }
  // In mid-stream, an SDK reports this as a failure of the server.
  if (POLICY.test(fullText)) {
    const remedy = "Reword the request in a new thread, or choose another model.";
    return fault(`${server} refused the request under its content policy`, remedy, { refused });
  }
  if (status === 403) {
    const remedy = `Use a key that has access, or another model. ${setKey(provider)}`;
    return fault(`${server} denied access to "${name}"`, remedy, { code: "model_auth" });
  }
  const overflow = overflowIn(fullText);
  if (overflow || status === 413) {
    const rest: Partial<Fault> = overflow ? { overflow } : { overflow: { limit: undefined }, refused: ["images"] };
    return fault(`The thread is too long for "${name}"`, LARGER_WINDOW, rest);
  }
  const mayBeOverflow = status === 400 || status === 422;
  if (NO_TOOLS.test(fullText) && refused.length === 0) {
    return fault(`"${name}" cannot call tools`, `Choose a model that can. ${CHOOSE_MODEL}`, { mayBeOverflow });
  }
  if ([402, 429, 503, 529].includes(status)) {
    const what = status < 500 ? "is limiting requests" : "is overloaded";
    return fault(`${server} ${what}`, "Wait a little, then try again.", {
      ...transient(RETRIES.busy),
      isRateLimit: true,
    });
  }
  if (status >= 500 || status === 408 || status === 409) {
    // Local servers answer 500 to an image that their model cannot take, and to what its template refuses.
    return fault(`${server} failed`, "Try again.", {
      ...transient(RETRIES.usual),
      refused: status === 500 ? refused : [],
    });
  }
  if (status === 404 || (status >= 400 && NO_SUCH_MODEL.test(fullText))) {
    const remedy = `Check the model's name, and the base URL if you set one. ${CHOOSE_MODEL}`;
    return fault(`${server} has no model "${name}" at ${url ?? "its address"}`, remedy, {
      refused,
      mayBeOverflow,
      unknownModel: true,
    });
  }
  if (status >= 400) {
    return fault(`${server} refused the request`, "Try a new thread or another model.", { refused, mayBeOverflow });
  }
  return fault(`${server} sent no complete reply`, "Try again. If it keeps failing, check the base URL.", {
    ...transient(thrown instanceof StalledReply ? RETRIES.few : RETRIES.usual),
    refused,
  });
}
