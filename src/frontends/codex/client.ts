import type { AppMethod, AppParams, AppResult, ServerMessage } from "../../protocol/app/methods.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ClientConnection } from "../../server/connection.ts";

/** A connection as the dialect uses it: our requests inward, Codex's messages outward. */
export class Client {
  readonly #connection: ClientConnection;

  constructor(connection: ClientConnection) {
    this.#connection = connection;
  }

  call<Method extends AppMethod>(method: Method, params: AppParams<Method>): Promise<AppResult<Method>> {
    return this.#connection.call(method, params);
  }

  tell(method: string, params: object): void {
    if (!this.#connection.capabilities?.optOutNotificationMethods?.includes(method)) this.#post({ method, params });
  }

  warn(threadId: ThreadId, message: string): void {
    this.tell("warning", { threadId, message });
  }

  ask(id: string, method: string, params: object): void {
    this.#post({ id, method, params });
  }

  /** Codex's shapes are declared by its schemas, which the tests check them against. */
  #post(message: object): void {
    this.#connection.post(message as ServerMessage);
  }
}
