import { createMessageConnection, ResponseError } from "vscode-jsonrpc";
import type { Disposable, Message, MessageConnection, NotificationMessage } from "vscode-jsonrpc";
import type * as z from "zod";
import { CodeModeError, ErrorCode, failureOf, messageOf, parseInput } from "../../base/errors.ts";
import { HOST_LIMITS } from "./limits.ts";
import type { TextLink } from "./link.ts";
import { HOST_NOTIFICATIONS, HOST_REQUESTS } from "./wire.ts";

type Request = keyof typeof HOST_REQUESTS;
type Params<Method extends Request> = z.infer<(typeof HOST_REQUESTS)[Method]["params"]>;
type Result<Method extends Request> = z.infer<(typeof HOST_REQUESTS)[Method]["result"]>;
type Notification = keyof typeof HOST_NOTIFICATIONS;
type NotificationParams<Method extends Notification> = z.infer<(typeof HOST_NOTIFICATIONS)[Method]>;

/** JSON-RPC's code for an application's error. Our own code travels as the error's `data`. */
const REFUSED = -32_000;

const noListener = (): Disposable => ({ dispose() {} });

/**
 * One end of the host's JSON-RPC wire. All that it receives is parsed, and a peer that breaks the protocol is dropped.
 * A module that uses it must import "vscode-jsonrpc/node", which gives the library its timers.
 */
export class HostRpc {
  /** Why the link has ended, if it has. Requests reject with this. */
  lost: CodeModeError | undefined;
  readonly #link: TextLink;
  readonly #rpc: MessageConnection;
  readonly #ended: (cause: CodeModeError) => void;
  readonly #notificationHandlers = new Map<unknown, (params: unknown) => void>();
  /** Messages that the library has been given and has not yet handled, with their lengths. */
  readonly #queued = new Map<Message, number>();
  #queuedChars = 0;

  /** `ended` is called once, before open requests reject with its `cause`. */
  constructor(link: TextLink, ended: (cause: CodeModeError) => void) {
    this.#link = link;
    this.#ended = ended;
    // The library's own reader and writer cost several turns of the event loop for each message.
    const quiet = { onError: noListener, onClose: noListener, onPartialMessage: noListener, dispose() {}, end() {} };
    this.#rpc = createMessageConnection(
      { ...quiet, listen: (dispatch) => this.#listen(dispatch) },
      { ...quiet, write: async (message) => link.send(JSON.stringify(message)) },
      undefined,
      {
        messageStrategy: {
          handleMessage: (message, next) => {
            this.#queuedChars -= this.#queued.get(message) ?? 0;
            this.#queued.delete(message);
            return next(message);
          },
        },
      },
    );
    this.#rpc.listen();
  }

  async request<Method extends Request>(method: Method, params: Params<Method>): Promise<Result<Method>> {
    try {
      const result: unknown = await this.#rpc.sendRequest(method, params);
      return parseInput(HOST_REQUESTS[method].result, result, `answer to ${method}`) as Result<Method>;
    } catch (error) {
      if (!this.lost && error instanceof ResponseError) {
        throw new CodeModeError(ErrorCode.catch("internal").parse(error.data), error.message);
      }
      this.#drop(error);
      throw this.lost;
    }
  }

  notify<Method extends Notification>(method: Method, params: NotificationParams<Method>): void {
    if (!this.lost) this.#link.send(JSON.stringify({ jsonrpc: "2.0", method, params }));
  }

  onRequest<Method extends Request>(
    method: Method,
    handle: (params: Params<Method>) => Result<Method> | Promise<Result<Method>>,
  ): void {
    this.#rpc.onRequest(method, async (params: unknown) => {
      try {
        return await handle(parseInput(HOST_REQUESTS[method].params, params, method) as Params<Method>);
      } catch (error) {
        const { code, message } = failureOf(error);
        return new ResponseError(REFUSED, message, code);
      }
    });
  }

  onNotification<Method extends Notification>(
    method: Method,
    handle: (params: NotificationParams<Method>) => void,
  ): void {
    const handler = (params: unknown): void => {
      try {
        handle(parseInput(HOST_NOTIFICATIONS[method], params, method) as NotificationParams<Method>);
      } catch (error) {
        this.#drop(error);
      }
    };
    this.#notificationHandlers.set(method, handler);
    this.#rpc.onNotification(method, handler);
  }

  end(reason: string): void {
    if (this.lost) return;
    this.lost = new CodeModeError("host_lost", `The link to the host ended: ${reason}.`);
    this.#link.close();
    this.#ended(this.lost);
    this.#rpc.dispose();
  }

  #listen(dispatch: (message: Message) => void): Disposable {
    const received = (text: string): void => {
      try {
        const message = JSON.parse(text) as Partial<NotificationMessage> | null;
        if (message?.jsonrpc !== "2.0") throw new Error("A message is not JSON-RPC 2.0.");
        // Tool calls and their answers skip the library's queue, unless that would put them ahead of something in it.
        const handler = this.#queued.size === 0 ? this.#notificationHandlers.get(message.method) : undefined;
        if (handler) return handler(message.params);
        // The library takes one message a turn of the event loop, and a peer can send faster than that.
        this.#queued.set(message as Message, text.length);
        this.#queuedChars += text.length;
        if (this.#queued.size > HOST_LIMITS.peerQueuedMessages || this.#queuedChars > HOST_LIMITS.peerArrivingBytes) {
          return this.end("it sent messages faster than they could be handled");
        }
        dispatch(message as Message);
      } catch (error) {
        this.#drop(error);
      }
    };
    this.#link.listen(received, (reason) => this.end(reason));
    return noListener();
  }

  #drop(error: unknown): void {
    this.end(`it sent a message that cannot be used (${messageOf(error).slice(0, 500)})`);
  }
}
