import type { AppMethod, AppParams, AppResult, ServerMessage } from "../../protocol/app/methods.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ClientConnection } from "../../server/connection.ts";

/** One Codex client. `call` runs a request of our protocol for it, and the other methods send it Codex's messages. */
export class CodexClient {
  readonly #connection: ClientConnection;

  constructor(connection: ClientConnection) {
    this.#connection = connection;
  }

  call<Method extends AppMethod>(method: Method, params: AppParams<Method>): Promise<AppResult<Method>> {
    return this.#connection.call(method, params);
  }

  notify(method: string, params: object): void {
    if (!this.#connection.capabilities?.optOutNotificationMethods?.includes(method)) this.#post({ method, params });
  }

  warn(threadId: ThreadId, message: string): void {
    this.notify("warning", { threadId, message });
  }

  request(id: string, method: string, params: object): void {
    this.#post({ id, method, params });
  }

  /** Codex's shapes are declared by its schemas, which the tests check them against. */
  #post(message: object): void {
    this.#connection.post(message as ServerMessage);
  }
}
