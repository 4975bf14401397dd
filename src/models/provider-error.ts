import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { BrokenReply } from "./faults.ts";

/** A provider's error for a failed request, in one shape for every SDK. */
export interface ProviderError {
  /** The HTTP status, or 0 if there is none. */
  status: number;
  headers: Record<string, string>;
  url: string | undefined;
  /** The provider's message, clipped, and without the API key, which some servers repeat. */
  summary: string;
  /** The message, code and body, for telling the kind of failure. Never show it: it may hold the key. */
  fullText: string;
  waitMs: number | undefined;
}

/** The fields that the SDKs' HTTP errors and in-stream errors share. */
const SdkError = z.object({
  message: z.string(),
  url: z.string().optional(),
  statusCode: z.number().optional(),
  responseHeaders: z.record(z.string(), z.string()).default({}),
  responseBody: z.string().default(""),
  /** The body, if it has the shape that the SDK knows. */
  data: z.unknown().optional(),
  code: z.union([z.string(), z.number()]).nullish(),
});
type SdkError = z.infer<typeof SdkError>;

/** OpenRouter says only "Provider returned error", and puts the real message here. */
const Relayed = z.object({ error: z.object({ metadata: z.object({ raw: z.string() }) }) });

const MAX_READ = 10_000;
const MAX_SUMMARY = 400;
/** A shorter key is a placeholder for a local server, and masking it would garble ordinary words. */
const MIN_SECRET = 6;

/** A validation error echoes the input that it refused, which could match any pattern, so that part is removed. */
const ECHO = /"input":\s*"(?:[^"\\]|\\.)*"?/g;
/** An error in mid-stream has no headers, and names its wait in words: `11.05s`, `28ms`, `7m12s`, `35 seconds`. */
const NAMED_WAIT = /(?:try again in |retry in |"retryDelay":\s*")((?:[\d.]+ ?(?:ms|[hms]))+)/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function waitIn(words: string): number {
  const spans = NAMED_WAIT.exec(words)?.[1]?.matchAll(/([\d.]+) ?(\D+)/g);
  if (!spans) return NaN;
  return spans.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * Number(UNIT_MS[unit]), 0);
}

function waitOf(headers: Record<string, string>, fullText: string): number | undefined {
  const after = headers["retry-after"] || "none";
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  const wait = [...waits, waitIn(fullText)].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function providerMessage({ message, statusCode, responseBody, data }: SdkError): string {
  // An SDK calls this a failure "to process successful response".
  if (statusCode === 200) return new BrokenReply().message;
  // With a body of another shape, an SDK gives only the status text. That is still better than a web page.
  if (data === undefined) return /^\s*[^\s<]/.test(responseBody) ? responseBody : message;
  return parseJson(Relayed, responseBody)?.error.metadata.raw ?? message;
}

function summaryOf(words: string, secrets: readonly string[]): string {
  const text = secrets
    .filter(({ length }) => length >= MIN_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, "[key]"), words)
    .replace(/\s+/g, " ")
    .trim();
  return clip(text, MAX_SUMMARY).replace(/\.$/, "");
}

export function parseProviderError(thrown: unknown, secrets: readonly string[] = []): ProviderError {
  const error = SdkError.safeParse(thrown).data ?? SdkError.parse({ message: JSON.stringify(thrown) ?? "" });
  const { message, code, url, responseHeaders: headers, responseBody } = error;
  const fullText = `${message} ${code ?? ""} ${responseBody}`.slice(0, MAX_READ).replace(ECHO, "");
  // An error in mid-stream has its status as its code.
  const status = error.statusCode ?? (typeof code === "number" && code < 600 ? code : 0);
  return {
    status,
    headers,
    url,
    fullText,
    summary: summaryOf(providerMessage(error), secrets),
    waitMs: waitOf(headers, fullText),
  };
}
