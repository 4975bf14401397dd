import { stripVTControlCharacters } from "node:util";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import type { Mask } from "../base/mask.ts";
import type { Entry } from "./config.ts";
import type { Wire } from "./connection.ts";
import type { Library } from "./ports.ts";

const NO_ANSWER = -39_999;
const MAX_CAUSE = 4000;
const MAX_LAST_WORDS = 600;
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$|CERT|SELF_SIGNED|VERIFY/;
const CHECK_URL = "Check its URL.";
const REMEDIES: Record<number, string> = {
  401: "Check the token in its entry.",
  404: CHECK_URL,
  405: CHECK_URL,
};

/** A server cannot be used until the person has signed in, or has given the input that the message names. */
export class SignInNeeded extends Error {}

/** It is certain that the server did not take the request. */
export class NotTaken extends Error {}

/** Stands in for an answer that will never come, which the library would wait for without end. */
export function noAnswer(id: RequestId, message: string): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code: NO_ANSWER, message } };
}

/** Whether the server itself has answered with an error. */
export function isServersError(error: unknown, library: Library): boolean {
  return error instanceof library.ProtocolError && error.code !== NO_ANSWER;
}

export interface Fault {
  /**
   * - `answered`: the server refused or failed the request, and said so.
   * - `scope`: the token does not cover the request.
   * - `signIn`, `unreached`, `expired`: the server never took the request, and the session is of no more use.
   * - `lost`: nobody knows what came of the request.
   */
  kind: "answered" | "scope" | "signIn" | "unreached" | "expired" | "lost";
  /** In sentences. It may quote the server. */
  cause: string;
}

export function sentence(text: string): string {
  const trimmed = text.trim();
  return `${trimmed.charAt(0).toUpperCase()}${trimmed.slice(1)}${/[.!?]$/.test(trimmed) ? "" : "."}`;
}

function httpFault(status: number, body: string, wire: Wire | undefined): Fault {
  const isExpired = wire?.transport.sessionId && status === 404;
  const cause = `It answered with HTTP ${status}. ${REMEDIES[status] ?? body}`.trim();
  return { kind: isExpired ? "expired" : status < 500 && status !== 408 ? "answered" : "lost", cause };
}

/** What a failed request means. */
export function faultOf(error: unknown, wire: Wire | undefined, library: Library): Fault {
  const cause = messageOf(error);
  if (error instanceof SignInNeeded) return { kind: "signIn", cause };
  if (error instanceof NotTaken) return { kind: "expired", cause };
  if (error instanceof CodeModeError) return { kind: "answered", cause };
  if (error instanceof library.InsufficientScopeError) return { kind: "scope", cause };
  if (error instanceof library.ProtocolError)
    return { kind: isServersError(error, library) ? "answered" : "lost", cause };
  if (error instanceof library.SdkHttpError) {
    if (error.code === library.SdkErrorCode.ClientHttpAuthentication) return { kind: "signIn", cause };
    return httpFault(error.status, cause.replace(/^Error POSTing to endpoint: /, ""), wire);
  }
  if (error instanceof library.SdkError && error.code === library.SdkErrorCode.RequestTimeout && error.data)
    return {
      kind: "lost",
      cause: 'It was silent for too long, and was cancelled. If it needs longer, set "callTimeoutSeconds".',
    };
  const code = codeOf(error) ?? "";
  if (UNREACHED.test(code))
    return { kind: "unreached", cause: `It cannot be reached (${code}). Check that it runs, and its URL.` };
  return { kind: "lost", cause: sentence(wire?.ending() ?? cause) };
}

/** `cause` and the end of the server's stderr. Both are masked before they are cut, since half a secret would pass. */
export function explain(cause: string, mask: Mask, wire?: Wire): string {
  const lastWords = mask.apply(stripVTControlCharacters(wire?.lastWords() ?? "")).trim();
  const quoted = lastWords && ` Its last output: ${lastWords.slice(-MAX_LAST_WORDS)}`;
  return `${mask.apply(cause).slice(0, MAX_CAUSE)}${quoted}`;
}

/** A failed call, for the model. `detail` is the server's status. */
export function callError(name: string, { kind, cause }: Fault, detail: string | null): CodeModeError {
  if (kind === "answered") return new CodeModeError("tool_failed", `The MCP server ${name} failed the call: ${cause}`);
  if (kind !== "lost") return new CodeModeError("tool_failed", `Not run. ${detail ?? cause}`);
  const unknown = "The outcome is unknown, and the call was not repeated: check its effect before you call again.";
  return new CodeModeError("outcome_unknown", `The MCP server ${name} gave no answer. ${unknown} ${cause}`);
}

export function signInDetail({ name, source }: Entry, error: unknown, canSignIn: boolean): string {
  const input = error instanceof SignInNeeded && error.message;
  const need = `The MCP server ${name} needs ${input ? `a value for the input ${input}` : "you to sign in"}.`;
  if (canSignIn) return `${need} Run "Code Mode: Show MCP Servers".`;
  const instead = input
    ? "A terminal cannot keep one. Write ${env:NAME} in its place"
    : 'Only the editor can sign in. For a terminal, get a token from the service, and give the entry "headers": {"Authorization": "Bearer ${env:NAME}"}';
  return `${need} ${instead} in ${source}, and set that variable.`;
}
