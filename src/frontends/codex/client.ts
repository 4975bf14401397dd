import type { AppMethod, AppParams, AppResult, ServerMessage } from "../../protocol/app/methods.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ClientConnection } from "../../server/connection.ts";

/** One Codex client. `call` runs a request of our protocol for it, and the other methods send it Codex's messages. */
export interface CodexClient {
  call<Method extends AppMethod>(method: Method, params: AppParams<Method>): Promise<AppResult<Method>>;
  notify(method: string, params: object): void;
  warn(threadId: ThreadId, message: string): void;
  request(id: string, method: string, params: object): void;
}

export function codexClient(connection: ClientConnection): CodexClient {
  /** Codex's shapes are declared by its schemas, which the tests check them against. */
  const post = (message: object): void => connection.post(message as ServerMessage);
  function notify(method: string, params: object): void {
    if (!connection.capabilities?.optOutNotificationMethods?.includes(method)) post({ method, params });
  }
  return {
    call: (method, params) => connection.call(method, params),
    notify,
    warn: (threadId, message) => notify("warning", { threadId, message }),
    request: (id, method, params) => post({ id, method, params }),
  };
}
