import { create, toBinary } from "@bufbuild/protobuf";
import type { DescMessage, MessageInitShape } from "@bufbuild/protobuf";
import { Metadata } from "@grpc/grpc-js";
import type { ServerInterceptingCallInterface } from "@grpc/grpc-js";
import { failureOf } from "../../../src/protocol/errors.ts";
import { REFUSALS, STATUS } from "../../../src/protocol/host-grpc.ts";
import type { Budget } from "../../core/budget.ts";

/** For the statuses that no code of a `CodeModeError` stands for. */
export class StatusError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function statusOf(error: unknown): number {
  if (error instanceof StatusError) return error.status;
  const { code } = failureOf(error);
  if (code === "not_found") return STATUS.notFound;
  if (code === "cancelled") return STATUS.cancelled;
  return REFUSALS.find(([refusal]) => refusal === code)?.[1] ?? STATUS.internal;
}

/** The connection that a request came on. */
export interface Peer {
  /** Bytes that may wait for it to read them. */
  backlog: Budget;
  /** It has shown the token. */
  admit(): void;
  drop(): void;
}

/** Node fires a longer timer at once. */
const LONGEST_BEAT_MS = 2 ** 31 - 1;
const SHORTEST_BEAT_MS = 10;

/** The answer to one request, unary or streamed. Once it has ended or been dropped, every method does nothing. */
export class Reply<Output extends DescMessage> {
  readonly #arrivedAt = process.hrtime.bigint();
  readonly #call: ServerInterceptingCallInterface;
  readonly #output: Output;
  readonly #peer: Peer;
  #open = true;
  #unsentBytes = 0;
  #dropped: (() => void) | undefined;
  #beat: NodeJS.Timeout | undefined;

  constructor(call: ServerInterceptingCallInterface, output: Output, peer: Peer) {
    this.#call = call;
    this.#output = output;
    this.#peer = peer;
  }

  get open(): boolean {
    return this.#open;
  }

  get elapsedNs(): bigint {
    return process.hrtime.bigint() - this.#arrivedAt;
  }

  /** Sends the response headers ahead of any message. */
  begin(): void {
    this.#call.sendMetadata(new Metadata());
  }

  send(message: MessageInitShape<Output>): void {
    if (!this.#open) return;
    const { buffer, byteOffset, length } = toBinary(this.#output, create(this.#output, message));
    if (!this.#peer.backlog.take(length)) return this.#peer.drop();
    this.#unsentBytes += length;
    this.#beat?.refresh();
    this.#call.sendMessage(Buffer.from(buffer, byteOffset, length), () => this.#release(length));
  }

  /** Sends `message` whenever the stream has been quiet for `intervalMs`, unless that is 0. */
  beatEvery(intervalMs: number, message: MessageInitShape<Output>): void {
    if (intervalMs === 0 || !this.#open) return;
    const delay = Math.min(Math.max(intervalMs, SHORTEST_BEAT_MS), LONGEST_BEAT_MS);
    this.#beat = setInterval(() => this.#unsentBytes === 0 && this.send(message), delay);
  }

  end(last?: MessageInitShape<Output>): void {
    if (last) this.send(last);
    this.#finish(STATUS.ok, "");
  }

  fail(error: unknown): void {
    // grpc-js throws, where nothing can catch it, on a lone surrogate.
    this.#finish(statusOf(error), failureOf(error).message.slice(0, 1000).toWellFormed());
  }

  /** `dropped` is called if the client goes away before the end. */
  onDrop(dropped: () => void): void {
    this.#dropped = dropped;
  }

  /** The stream is gone, for whatever reason. */
  closed(): void {
    this.#release(this.#unsentBytes);
    if (this.#shut()) this.#dropped?.();
  }

  #finish(code: number, details: string): void {
    if (this.#shut()) this.#call.sendStatus({ code, details });
  }

  #shut(): boolean {
    const wasOpen = this.#open;
    this.#open = false;
    clearInterval(this.#beat);
    return wasOpen;
  }

  #release(bytes: number): void {
    const released = Math.min(bytes, this.#unsentBytes);
    this.#unsentBytes -= released;
    this.#peer.backlog.giveBack(released);
  }
}
