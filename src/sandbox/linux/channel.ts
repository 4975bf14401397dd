// Remote calls between the owner and a thread's helper process. They use Node's IPC channel, since it can carry a
// socket.
import type { Socket } from "node:net";
import { ignore, messageOf } from "../../base/errors.ts";
import type { Boundaries } from "../boundaries.ts";
import type { Launch, Stream } from "../launch/launcher.ts";
import type { Permissions } from "../layout.ts";
import type { Endpoint } from "../network/addresses.ts";
import type { DialResult, Target } from "../network/dial.ts";
import type { ProtectedNames } from "../planted/name-watch.ts";
import type { Scratch } from "../scratch.ts";

export const HELPER_FILE = "sandbox-helper.cjs";

export interface HelperSetup {
  boundaries: Boundaries;
  scratch: Scratch;
  binDir: string;
  bwrap: string;
  nsenter: string;
}

export interface HelperCalls {
  setUp(setup: HelperSetup): void;
  prepare(request: { command: Launch; permissions: Permissions }): void;
  launch(request: { id: number; command: Launch; permissions: Permissions }): void;
  write(request: { id: number; text: string }): void;
  stop(request: { id: number }): void;
  /** A program outside the sandbox connected to a published port. */
  connectIn(request: { endpoint: Endpoint; socket: Socket }): void;
  /** Publishes the ports of servers that have just started. */
  publishNow(request: object): void;
  /** Ends every command. */
  close(request: object): void;
}

export interface OwnerCalls {
  /** The command runs only once this has returned. */
  reserve(request: { id: number; names: ProtectedNames }): void;
  output(event: { id: number; text: string; stream: Stream | undefined }): void;
  /** With `isGone`, no `gone` follows. */
  exited(event: { id: number; code: number; lingers: boolean; isGone: boolean }): { wasAwaited: boolean };
  gone(event: { id: number }): void;
  dial(request: { id: number; target: Target }): DialResult;
  /** Has the owner listen for these: all the servers that the thread's commands run now. */
  publish(request: { endpoints: Endpoint[] }): void;
}

type Calls<Self> = Record<keyof Self, (argument: never) => unknown>;
export type Handlers<Own extends Calls<Own>> = {
  [Name in keyof Own]: (argument: Parameters<Own[Name]>[0]) => ReturnType<Own[Name]> | Promise<ReturnType<Own[Name]>>;
};
export type Rpc<Other extends Calls<Other>> = <Name extends keyof Other & string>(
  name: Name,
  argument: Parameters<Other[Name]>[0],
) => Promise<ReturnType<Other[Name]>>;

/** A request has a `name`, and its response the same `number` and no name. A `socket` is sent as an IPC handle. */
interface IpcMessage {
  number: number;
  name?: string;
  body?: { socket?: Socket };
  error?: string;
}

interface IpcProcess extends Pick<NodeJS.EventEmitter, "on"> {
  send?(message: IpcMessage, socket: Socket | undefined, done: (error: Error | null) => void): boolean;
}

/** Both ends are ours and no command can reach either, so messages are not validated. */
export function openChannel<Own extends Calls<Own>, Other extends Calls<Other>>(
  peer: IpcProcess,
  handlers: Handlers<Own>,
): Rpc<Other> {
  const waiting = new Map<number, PromiseWithResolvers<unknown>>();
  let count = 0;
  const lose = (number: number): void => {
    waiting.get(number)?.reject(new Error("The sandbox's helper process has ended."));
    waiting.delete(number);
  };
  const send = (message: IpcMessage): void => {
    const socket = message.body?.socket;
    peer.send?.(socket ? { ...message, body: { ...message.body, socket: undefined } } : message, socket, (error) => {
      if (error) socket?.destroy();
      if (error && message.name) lose(message.number);
    });
  };
  const answer = async (number: number, name: string, body: unknown): Promise<void> => {
    try {
      send({ number, body: (await handlers[name as keyof Own](body as never)) as IpcMessage["body"] });
    } catch (error) {
      send({ number, error: messageOf(error) });
    }
  };
  peer.on("message", ({ number, name, body, error }: IpcMessage, socket: Socket | undefined) => {
    const whole = socket ? { ...body, socket: socket.on("error", ignore) } : body;
    if (socket) socket.allowHalfOpen = true;
    if (name) return void answer(number, name, whole);
    if (error === undefined) waiting.get(number)?.resolve(whole);
    else waiting.get(number)?.reject(new Error(error));
    waiting.delete(number);
  });
  peer.on("disconnect", () => [...waiting.keys()].forEach(lose));
  return (name, body) => {
    const call = Promise.withResolvers<unknown>();
    waiting.set(++count, call);
    send({ number: count, name, body: body as IpcMessage["body"] });
    return call.promise as Promise<never>;
  };
}
