import { stripVTControlCharacters } from "node:util";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import type { Mask } from "../base/mask.ts";
import { clip } from "../base/text.ts";
import type { ServerChannel } from "./connection.ts";
import type { Library } from "./mcp-library.ts";

export const METHOD_NOT_FOUND = -32_601;
const NO_ANSWER = -39_999;
const MAX_CAUSE = 4000;
const MAX_QUOTED_STDERR = 600;
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$|CERT|SELF_SIGNED|VERIFY/;
const CHECK_URL = "Check its URL.";
const REMEDIES: Record<number, string> = { 401: "Check the token in its entry.", 404: CHECK_URL, 405: CHECK_URL };

/** A server cannot be used until the person has signed in, or has given the input that the message names. */
export class SignInNeeded extends Error {}

/** A server belongs in the sandbox, and this machine has none. The message says why. */
export class NoSandbox extends Error {}

/** A request got neither an answer nor a report of progress in its time. */
export class Silence extends Error {}

/** It is certain that the server did not take the request. */
export class NotDelivered extends Error {}

/** A made-up error response for a request whose answer will never come. The SDK would wait for it forever. */
export function noAnswer(id: RequestId, message: string): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code: NO_ANSWER, message } };
}

/** Whether the error came from the server, and not from `noAnswer` or the transport. */
export function isErrorFromServer(error: unknown, library: Library): boolean {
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
  /** The request timed out. */
  isSilence?: boolean | undefined;
}

export function sentence(text: string): string {
  const trimmed = text.trim();
  return `${trimmed.charAt(0).toUpperCase()}${trimmed.slice(1)}${/[.!?]$/.test(trimmed) ? "" : "."}`;
}

function httpFault(status: number, body: string, channel: ServerChannel | undefined): Fault {
  const isExpired = channel?.transport.sessionId && status === 404;
  const cause = `It answered with HTTP ${status}. ${REMEDIES[status] ?? body}`.trim();
  return { kind: isExpired ? "expired" : status < 500 && status !== 408 ? "answered" : "lost", cause };
}

/** Classifies the error of a failed request. */
export function faultOf(error: unknown, channel: ServerChannel | undefined, library: Library): Fault {
  const cause = messageOf(error);
  if (error instanceof SignInNeeded) return { kind: "signIn", cause };
  if (error instanceof NotDelivered) return { kind: "expired", cause: sentence(cause) };
  if (error instanceof CodeModeError) return { kind: "answered", cause };
  if (error instanceof library.InsufficientScopeError) return { kind: "scope", cause };
  if (error instanceof library.ProtocolError)
    return { kind: isErrorFromServer(error, library) ? "answered" : "lost", cause };
  if (error instanceof library.SdkHttpError) {
    if (error.code === library.SdkErrorCode.ClientHttpAuthentication) return { kind: "signIn", cause };
    return httpFault(error.status, cause.replace(/^Error POSTing to endpoint: /, ""), channel);
  }
  const isTimeout =
    error instanceof library.SdkError && error.code === library.SdkErrorCode.RequestTimeout && error.data;
  if (isTimeout || error instanceof Silence)
    return {
      kind: "lost",
      isSilence: true,
      cause: 'It was silent for too long, and was cancelled. If it needs longer, set "callTimeoutSeconds".',
    };
  const code = codeOf(error) ?? "";
  if (UNREACHED.test(code))
    return { kind: "unreached", cause: `It cannot be reached (${code}). Check that it runs, and its URL.` };
  return { kind: "lost", cause: sentence(channel?.exitReason() ?? cause) };
}

/** `cause` and the end of stderr. Both are masked before they are cut, since the mask would miss half a secret. */
export function explain(cause: string, mask: Mask, channel?: ServerChannel): string {
  const stderr = mask.apply(stripVTControlCharacters(channel?.stderrTail() ?? "")).trim();
  const quoted = stderr && ` Its last output: ${stderr.slice(-MAX_QUOTED_STDERR)}`;
  return `${clip(mask.apply(cause), MAX_CAUSE)}${quoted}`;
}

/** A failed call, for the model. `detail` is the server's status. */
export function callError(name: string, { kind, cause }: Fault, detail: string | null): CodeModeError {
  if (kind === "answered") return new CodeModeError("tool_failed", `The MCP server ${name} failed the call: ${cause}`);
  if (kind !== "lost") return new CodeModeError("tool_failed", `Not run. ${detail ?? cause}`);
  const unknown = "The outcome is unknown, and the call was not repeated: check its effect before you call again.";
  return new CodeModeError("outcome_unknown", `The MCP server ${name} gave no answer. ${unknown} ${cause}`);
}

/** Where the person confirms a server or signs in to it. */
export const REMEDY = 'Run "Code Mode: Show MCP Servers", or `code-mode servers` on a terminal.';

export function signInDetail(name: string, error: unknown): string {
  const input = error instanceof SignInNeeded && error.message;
  const need = input ? `a value for the input ${input}` : "you to sign in";
  const instead = input
    ? "write ${env:NAME} in its place"
    : 'give it "headers": {"Authorization": "Bearer ${env:NAME}"}';
  return `The MCP server ${name} needs ${need}. ${REMEDY} With nobody to ask, ${instead}.`;
}
