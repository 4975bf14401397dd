import type { OutgoingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { failureOf } from "../../../src/base/errors.ts";
import { MAX_TIMER_MS } from "../../../src/base/timers.ts";
import { REFUSALS, STATUS } from "../../../src/protocol/host/grpc.ts";
import type { Budget } from "../../core/budget.ts";
import { StatusError } from "./checks.ts";
import { frame } from "./frames.ts";

const HEADERS = { ":status": 200, "content-type": "application/grpc" };
const OK = { "grpc-status": STATUS.ok };

function statusOf(error: unknown): number {
  if (error instanceof StatusError) return error.status;
  const { code } = failureOf(error);
  if (code === "not_found") return STATUS.notFound;
  if (code === "cancelled") return STATUS.cancelled;
  return REFUSALS.find(([refusal]) => refusal === code)?.[1] ?? STATUS.internal;
}

function trailersFor(error: unknown): OutgoingHttpHeaders {
  const message = encodeURI(failureOf(error).message.slice(0, 1000).toWellFormed());
  return { "grpc-status": statusOf(error), "grpc-message": message };
}

const isGone = (stream: ServerHttp2Stream): boolean => stream.closed || stream.destroyed;

/** The connection that a request came on. */
export interface ClientConnection {
  /** Bounds the bytes that were sent to the client and that it has not read yet. */
  backlog: Budget;
  drop(): void;
}

const SHORTEST_BEAT_MS = 10;

/** The answer to one request, unary or streamed. Once it has ended or been dropped, every method does nothing. */
export class Reply<Output extends DescMessage> {
  readonly #arrivedAt = process.hrtime.bigint();
  readonly #stream: ServerHttp2Stream;
  readonly #output: Output;
  readonly #client: ClientConnection;
  #open = true;
  #unsentBytes = 0;
  #dropped: (() => void) | undefined;
  #beat: NodeJS.Timeout | undefined;

  /** Fails a request without reading its message. */
  static refuse(stream: ServerHttp2Stream, error: unknown): void {
    if (!isGone(stream)) stream.respond({ ...HEADERS, ...trailersFor(error) }, { endStream: true });
  }

  constructor(stream: ServerHttp2Stream, output: Output, client: ClientConnection) {
    this.#stream = stream;
    this.#output = output;
    this.#client = client;
    stream.on("close", () => {
      this.#release(this.#unsentBytes);
      if (this.#shut()) this.#dropped?.();
    });
  }

  get open(): boolean {
    return this.#open && !isGone(this.#stream);
  }

  get elapsedNs(): bigint {
    return process.hrtime.bigint() - this.#arrivedAt;
  }

  /** Sends the response headers ahead of any message. */
  begin(): void {
    if (this.open && !this.#stream.headersSent) this.#stream.respond(HEADERS, { waitForTrailers: true });
  }

  send(message: MessageInitShape<Output>): void {
    if (!this.open) return;
    const framed = frame(toBinary(this.#output, create(this.#output, message)));
    const { length } = framed;
    if (!this.#client.backlog.take(length)) return this.#client.drop();
    this.#unsentBytes += length;
    this.#beat?.refresh();
    this.begin();
    this.#stream.write(framed, () => this.#release(length));
  }

  /** Sends `message` whenever the stream has been quiet for `intervalMs`, unless that is 0. */
  beatEvery(intervalMs: number, message: MessageInitShape<Output>): void {
    if (intervalMs === 0 || !this.#open) return;
    const delay = Math.min(Math.max(intervalMs, SHORTEST_BEAT_MS), MAX_TIMER_MS);
    this.#beat = setInterval(() => this.#unsentBytes === 0 && this.send(message), delay);
  }

  end(last?: MessageInitShape<Output>): void {
    if (last) this.send(last);
    this.#finish(OK);
  }

  fail(error: unknown): void {
    this.#finish(trailersFor(error));
  }

  /** `dropped` is called if the client goes away before the end. */
  onDrop(dropped: () => void): void {
    this.#dropped = dropped;
  }

  #finish(trailers: OutgoingHttpHeaders): void {
    const stream = this.#stream;
    if (!this.#shut() || isGone(stream)) return;
    if (stream.headersSent) stream.on("wantTrailers", () => stream.sendTrailers(trailers)).end();
    else stream.respond({ ...HEADERS, ...trailers }, { endStream: true });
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
    this.#client.backlog.giveBack(released);
  }
}
