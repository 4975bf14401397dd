import type { Launch } from "./config.ts";
import { isServersError, SignInNeeded } from "./faults.ts";
import type { Library } from "./ports.ts";

/** The protocol up to 2025, that of 2026 with no handshake, and the older one over the SSE transport of 2024. */
export type Dialect = "handshake" | "stateless" | "sse";

const WRONG_TRANSPORT = [400, 404, 405];

/** How a server refuses a handshake that it does not know is left to it. */
function othersAfter(refusal: unknown, library: Library): Dialect[] {
  if (refusal instanceof library.SdkHttpError)
    return WRONG_TRANSPORT.includes(refusal.status) ? ["stateless", "sse"] : [];
  return isServersError(refusal, library) ? ["stateless"] : [];
}

/**
 * Opens a session in the first dialect that the server takes. The handshake comes first, since an older server may die
 * of any other request. If none works, its refusal says the most.
 */
export async function inAnyDialect<Session>(
  { type }: Launch,
  open: (dialect: Dialect) => Promise<Session>,
  library: Library,
): Promise<Session> {
  if (type === "sse") return open("sse");
  try {
    return await open("handshake");
  } catch (refusal) {
    for (const dialect of othersAfter(refusal, library)) {
      try {
        return await open(dialect);
      } catch (error) {
        if (error instanceof SignInNeeded) throw error;
      }
    }
    throw refusal;
  }
}
