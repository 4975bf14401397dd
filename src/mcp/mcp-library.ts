// Loaded on demand, with the first server that starts.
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
