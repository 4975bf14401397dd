import { CodeModeError } from "../../base/errors.ts";
import { STREAM_BEAT_S } from "../../protocol/host/grpc.ts";
import type { SessionEvent, ToolCall } from "../../protocol/host/proto/codex_pb.ts";
import { chunkWrites, WriteAssembler } from "../../protocol/host/store.ts";
import type { StoreChunk } from "../../protocol/host/store.ts";
import { CallId, SessionId } from "../../protocol/ids.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { CallResult, CellOutcome, ExecuteRequest, HostSession, SessionListener, StoreValue } from "../host.ts";
import { answerQueue, checkSource } from "./bounds.ts";
import { CatalogSender } from "./grpc-catalog.ts";
import { GrpcCell } from "./grpc-cell.ts";
import type { GrpcLink } from "./grpc-link.ts";
import type { GrpcService } from "./grpc-service.ts";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

export class GrpcSession implements HostSession {
  readonly #link: GrpcLink;
  readonly #service: GrpcService;
  readonly #listener: SessionListener;
  readonly #forget: () => void;
  readonly #cells = new Map<string, GrpcCell>();
  readonly #catalog = new CatalogSender();
  readonly #commit = new WriteAssembler();
  readonly #ready = Promise.withResolvers<void>();
  /** Outcomes that are held back until the events that precede them have arrived on the session stream. */
  readonly #held = new Map<(notifications: number) => boolean, () => void>();
  #id = "";
  #notifications = 0;
  #state: "opening" | "open" | "over" = "opening";

  /** After `forget`, the connection does not call `lose`. */
  constructor(link: GrpcLink, service: GrpcService, listener: SessionListener, forget: () => void) {
    this.#link = link;
    this.#service = service;
    this.#listener = listener;
    this.#forget = forget;
  }

  async open(): Promise<void> {
    this.#follow(
      this.#service.openSession({
        event: (event) => this.#on(event),
        commit: (id, chunk) => this.#committed(id, chunk),
      }),
    );
    try {
      await this.#ready.promise;
      if (this.#link.lost) throw this.#link.lost;
      this.#state = "open";
    } catch (error) {
      void this.shutdown();
      throw this.#link.explain(error);
    }
  }

  async execute({ cellId, source, tools }: ExecuteRequest): Promise<CellOutcome> {
    this.#checkOpen();
    checkSource(source);
    if (this.#cells.has(cellId)) throw new CodeModeError("conflict", `There is already a cell ${cellId}.`);
    const cell = new GrpcCell(cellId, {
      sessionId: this.#id,
      link: this.#link,
      service: this.#service,
      waitForEvents: (arrived) => this.#waitForEvents(arrived),
      failed: this.#failed,
    });
    this.#cells.set(cellId, cell);
    return this.#watch(cellId, cell.execute(source, tools, this.#catalog));
  }

  async wait(cellId: CellId): Promise<CellOutcome> {
    this.#checkOpen();
    const cell = this.#cells.get(cellId);
    if (!cell) throw new CodeModeError("not_found", `There is no cell ${cellId}, or its result was already read.`);
    if (cell.watched) throw new CodeModeError("conflict", "The cell already has a watcher. Wait for its outcome.");
    return this.#watch(cellId, cell.wait());
  }

  flush(cellId: CellId): void {
    if (this.#state === "open") this.#cells.get(cellId)?.flush();
  }

  async terminate(cellId: CellId): Promise<void> {
    this.#checkOpen();
    // A cell that could not be stopped must not run on, so any failure ends the link.
    await this.#cells.get(cellId)?.terminate().catch(this.#failed);
    if (this.#link.lost) throw this.#link.lost;
  }

  readonly answer: (callId: CallId, result: CallResult) => void = answerQueue((answers) => {
    if (this.#state === "open") this.#service.answer(this.#id, answers).catch(this.#failed);
  });

  async restore(values: readonly StoreValue[]): Promise<void> {
    for (const chunk of chunkWrites(values)) {
      this.#checkOpen();
      await this.#service.restore(this.#id, chunk).catch((error: unknown) => {
        throw error instanceof CodeModeError ? error : this.#link.explain(error);
      });
    }
  }

  async shutdown(): Promise<void> {
    const { channel } = this.#link;
    this.#end();
    this.#forget();
    // The session is gone either way.
    if (this.#id) await channel.unary(channel.codex.closeSession, { sessionId: this.#id }).catch(() => {});
  }

  lose(cause: CodeModeError): void {
    const wasOpen = this.#state === "open";
    this.#end();
    if (wasOpen) this.#listener.lost(cause);
  }

  #end(): void {
    this.#state = "over";
    this.#ready.resolve();
    this.#releaseHeld();
  }

  #checkOpen(): void {
    if (this.#state === "open") return;
    throw this.#link.lost ?? new CodeModeError("not_found", "The session is closed. Open a new one.");
  }

  async #watch(cellId: CellId, watching: Promise<CellOutcome>): Promise<CellOutcome> {
    try {
      const outcome = await watching;
      // Its commit may have been lost with the link, and then the cell must not seem to have ended well.
      if (this.#link.lost) throw this.#link.lost;
      if (outcome.state !== "yielded") this.#cells.delete(cellId);
      return outcome;
    } catch (error) {
      this.#cells.delete(cellId);
      if (this.#state === "over" && !this.#link.lost) return { state: "terminated", output: [] };
      const cellAlone = !this.#link.lost && error instanceof CodeModeError && error.code === "not_found";
      throw cellAlone ? error : this.#link.explain(error);
    }
  }

  readonly #failed = (error: unknown): void => {
    if (this.#state === "opening") this.#ready.reject(error);
    if (this.#state === "open") this.#link.fail(error);
  };

  /** The session stream and the subscription must last as long as the session. If either ends, so does the link. */
  #follow(stream: Promise<void>): void {
    stream.then(() => this.#state !== "over" && this.#link.end("it closed a session"), this.#failed);
  }

  #on(event: SessionEvent["event"]): void {
    if (this.#state === "over") return;
    if (event.case === "opened" && !this.#id) {
      const { channel } = this.#link;
      const sessionId = (this.#id = SessionId.parse(event.value.sessionId));
      this.#catalog.hostKeepsRevisions = event.value.supportsCatalogRevision;
      const request = { sessionId, heartbeatIntervalS: STREAM_BEAT_S };
      const called = (call: ToolCall): void => this.#called(call);
      this.#follow(channel.stream(channel.codex.subscribeToToolCalls, request, called, this.#ready.resolve));
    } else if (event.case === "notification") {
      const { executionId, text } = event.value;
      this.#notifications++;
      if (this.#cells.has(executionId)) this.#listener.notified(executionId as CellId, text);
    } else if (event.case === "cellClosed") {
      const cell = this.#cells.get(event.value.executionId);
      if (cell) cell.closed = true;
    }
    this.#releaseHeld();
  }

  #called({ sessionId, executionId, invocationId, toolName, inputJson, heartbeat }: ToolCall): void {
    // A call may come after its cell has ended, and is then cancelled already.
    const running = this.#cells.get(executionId)?.closed === false;
    if (heartbeat || !running || sessionId !== this.#id || this.#state !== "open") return;
    this.#listener.called({
      callId: CallId.parse(invocationId),
      cellId: executionId as CellId,
      tool: toolName?.name.slice(0, 257) ?? "",
      inputJson: inputJson && utf8.decode(inputJson),
    });
  }

  #committed(executionId: string, chunk: StoreChunk): void {
    const writes = this.#commit.add(chunk);
    if (writes && this.#state === "open" && this.#cells.has(executionId)) {
      this.#listener.committed(executionId as CellId, writes);
    }
  }

  #waitForEvents(arrived: (notifications: number) => boolean): Promise<void> {
    return new Promise((resolve) => {
      this.#held.set(arrived, resolve);
      this.#releaseHeld();
    });
  }

  #releaseHeld(): void {
    for (const [arrived, resolve] of this.#held) {
      if (this.#state !== "over" && !arrived(this.#notifications)) continue;
      this.#held.delete(arrived);
      resolve();
    }
  }
}
