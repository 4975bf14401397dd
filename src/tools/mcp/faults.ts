import { CodeModeError, messageOf } from "../../protocol/errors.ts";
import { codeOf } from "../file-errors.ts";
import type { Wire } from "./connection.ts";
import { STREAM_LOST } from "./http.ts";
import { SignInNeeded } from "./oauth.ts";
import type { Library } from "./ports.ts";

const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$|CERT|SELF_SIGNED/;
const REMEDIES: Record<number, string> = {
  401: "Check the token in its entry.",
  403: "Check the rights of its token.",
  404: "Check its URL.",
  405: 'Check its URL. A server of the older kind needs "type": "sse".',
};

export interface Fault {
  /**
   * `answered`: the server refused or failed the request, and said so. `signIn`, `unreached` and `expired`: it never
   * took the request, and the session is of no more use. `lost`: nobody knows what came of the request.
   */
  kind: "answered" | "signIn" | "unreached" | "expired" | "lost";
  /** In sentences. It may quote the server. */
  cause: string;
}

const sentence = (text: string): string =>
  `${text.charAt(0).toUpperCase()}${text.slice(1).trimEnd()}`.replace(/(?<![.!?])$/, ".");

/** What a failed request means. */
export function faultOf(error: unknown, wire: Wire | undefined, library: Library): Fault {
  const cause = sentence(messageOf(error));
  if (error instanceof SignInNeeded || error instanceof library.InsufficientScopeError)
    return { kind: "signIn", cause };
  if (error instanceof CodeModeError) return { kind: "answered", cause };
  if (error instanceof library.ProtocolError) return { kind: error.code === STREAM_LOST ? "lost" : "answered", cause };
  if (error instanceof library.SdkHttpError) {
    const { status } = error;
    if (error.code === library.SdkErrorCode.ClientHttpAuthentication) return { kind: "signIn", cause };
    const said = `It answered with HTTP ${status}. ${REMEDIES[status] ?? cause.replace(/^Error POSTing to endpoint: \.?/, "")}`;
    // The protocol asks for 404 when a session is unknown, but many servers say 400.
    const isExpired = wire?.transport.sessionId && (status === 404 || (status === 400 && /session/i.test(cause)));
    return { kind: isExpired ? "expired" : status < 500 ? "answered" : "lost", cause: said.trim() };
  }
  const code = codeOf(error) ?? "";
  if (UNREACHED.test(code))
    return { kind: "unreached", cause: `It cannot be reached (${code}). Check that it runs, and its URL.` };
  const ending = wire?.ending();
  return { kind: "lost", cause: ending ? sentence(ending) : cause };
}
