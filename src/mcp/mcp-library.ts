// The parts of the MCP SDK that we use. They load with the first server that starts, so other files import only the
// type `Library` and are passed the module.
export {
  auth,
  Client,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  InsufficientScopeError,
  isJSONRPCResponse,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
export { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export type Library = typeof import("./mcp-library.ts");
