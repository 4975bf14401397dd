// The parts of the MCP SDK that we use. They load with the first server that starts, so other files import only the
// type `Library` and are passed the module.
import crossSpawn from "cross-spawn";

export {
  auth,
  Client,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
export { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
export { createParser as createEventParser } from "eventsource-parser";

/** Node's own, but on Windows it also starts scripts such as `npx.cmd`. */
export const spawn = crossSpawn as typeof import("node:child_process").spawn;

export type Library = typeof import("./mcp-library.ts");
