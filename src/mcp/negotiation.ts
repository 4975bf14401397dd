import type { TransportConfig } from "./config.ts";
import { isErrorFromServer, SignInNeeded } from "./faults.ts";
import type { Library } from "./mcp-library.ts";

/**
 * `handshake`: the protocol up to 2025. `stateless`: that of 2026. `sse`: the older one, over the transport of 2024.
 */
export type ProtocolVariant = "handshake" | "stateless" | "sse";

const WRONG_TRANSPORT = [400, 404, 405];

/** The variants to try after a refused handshake. The protocol does not say how a server refuses one. */
function fallbacksAfter(refusal: unknown, library: Library): ProtocolVariant[] {
  if (refusal instanceof library.SdkHttpError)
    return WRONG_TRANSPORT.includes(refusal.status) ? ["stateless", "sse"] : [];
  return isErrorFromServer(refusal, library) ? ["stateless"] : [];
}

/**
 * Connects with the first variant that the server accepts. The handshake comes first, since an older server may crash
 * on any other request. If none works, the error of the handshake is thrown, as it is the most useful.
 */
export async function negotiate<Session>(
  { type }: TransportConfig,
  open: (variant: ProtocolVariant) => Promise<Session>,
  library: Library,
): Promise<Session> {
  if (type === "sse") return open("sse");
  try {
    return await open("handshake");
  } catch (refusal) {
    for (const variant of fallbacksAfter(refusal, library)) {
      try {
        return await open(variant);
      } catch (error) {
        if (error instanceof SignInNeeded) throw error;
      }
    }
    throw refusal;
  }
}
