import { CodeModeError } from "../../base/errors.ts";
import { STREAM_BEAT_S } from "../../protocol/host/grpc.ts";
import type { SessionEvent, ToolCall } from "../../protocol/host/proto/codex_pb.ts";
import { chunkWrites, type StoreChunk, WriteAssembler } from "../../protocol/host/store.ts";
import { CallId, type CellId, SessionId } from "../../protocol/ids.ts";
import type { CellOutcome, HostSession, SessionListener } from "../host.ts";
import { answerQueue, checkSource } from "./bounds.ts";
import { CatalogSender } from "./grpc-catalog.ts";
import { GrpcCell } from "./grpc-cell.ts";
import type { GrpcLink } from "./grpc-link.ts";
import type { GrpcService } from "./grpc-service.ts";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

export async function openGrpcSession(
  link: GrpcLink,
  service: GrpcService,
  listener: SessionListener,
): Promise<HostSession> {
  const { channel } = link;
  const cells = new Map<string, GrpcCell>();
  const catalog = new CatalogSender();
  const commit = new WriteAssembler();
  const ready = Promise.withResolvers<void>();
  /** Outcomes that are held back until the events that precede them have arrived on the session stream. */
  const held = new Map<(notifications: number) => boolean, () => void>();
  let id = "";
  let notifications = 0;
  let state: "opening" | "open" | "over" = "opening";

  async function shutdown(): Promise<void> {
    end();
    link.sessions.delete(lose);
    // The session is gone either way.
    if (id) await channel.unary(channel.codex.closeSession, { sessionId: id }).catch(() => {});
  }

  function lose(cause: CodeModeError): void {
    const wasOpen = state === "open";
    end();
    if (wasOpen) listener.lost(cause);
  }

  function end(): void {
    state = "over";
    ready.resolve();
    releaseHeld();
  }

  function checkOpen(): void {
    if (state === "open") return;
    throw link.lost ?? new CodeModeError("not_found", "The session is closed. Open a new one.");
  }

  async function watch(cellId: CellId, watching: Promise<CellOutcome>): Promise<CellOutcome> {
    try {
      const outcome = await watching;
      // Its commit may have been lost with the link, and then the cell must not seem to have ended well.
      if (link.lost) throw link.lost;
      if (outcome.state !== "yielded") cells.delete(cellId);
      return outcome;
    } catch (error) {
      cells.delete(cellId);
      if (state === "over" && !link.lost) return { state: "terminated", output: [] };
      const cellAlone = !link.lost && error instanceof CodeModeError && error.code === "not_found";
      throw cellAlone ? error : link.explain(error);
    }
  }

  function failed(error: unknown): void {
    if (state === "opening") ready.reject(error);
    if (state === "open") link.fail(error);
  }

  /** The session stream and the subscription must last as long as the session. If either ends, so does the link. */
  function follow(stream: Promise<void>): void {
    stream.then(() => state !== "over" && link.end("it closed a session"), failed);
  }

  function onEvent(event: SessionEvent["event"]): void {
    if (state === "over") return;
    if (event.case === "opened" && !id) {
      const sessionId = (id = SessionId.parse(event.value.sessionId));
      catalog.hostKeepsRevisions = event.value.supportsCatalogRevision;
      const request = { sessionId, heartbeatIntervalS: STREAM_BEAT_S };
      follow(channel.stream(channel.codex.subscribeToToolCalls, request, called, ready.resolve));
    } else if (event.case === "notification") {
      const { executionId, text } = event.value;
      notifications++;
      if (cells.has(executionId)) listener.notified(executionId as CellId, text);
    } else if (event.case === "cellClosed") {
      const cell = cells.get(event.value.executionId);
      if (cell) cell.closed = true;
    }
    releaseHeld();
  }

  function called({ sessionId, executionId, invocationId, toolName, inputJson, heartbeat }: ToolCall): void {
    // A call may come after its cell has ended, and is then cancelled already.
    const running = cells.get(executionId)?.closed === false;
    if (heartbeat || !running || sessionId !== id || state !== "open") return;
    listener.called({
      callId: CallId.parse(invocationId),
      cellId: executionId as CellId,
      tool: toolName?.name.slice(0, 257) ?? "",
      inputJson: inputJson && utf8.decode(inputJson),
    });
  }

  function committed(executionId: string, chunk: StoreChunk): void {
    const writes = commit.add(chunk);
    if (writes && state === "open" && cells.has(executionId)) {
      listener.committed(executionId as CellId, writes);
    }
  }

  function waitForEvents(arrived: (notifications: number) => boolean): Promise<void> {
    return new Promise((resolve) => {
      held.set(arrived, resolve);
      releaseHeld();
    });
  }

  function releaseHeld(): void {
    for (const [arrived, resolve] of held) {
      if (state !== "over" && !arrived(notifications)) continue;
      held.delete(arrived);
      resolve();
    }
  }

  link.sessions.add(lose);
  follow(service.openSession({ event: onEvent, commit: committed }));
  try {
    await ready.promise;
    if (link.lost) throw link.lost;
    state = "open";
  } catch (error) {
    void shutdown();
    throw link.explain(error);
  }

  return {
    async execute({ cellId, source, tools }) {
      checkOpen();
      checkSource(source);
      if (cells.has(cellId)) throw new CodeModeError("conflict", `There is already a cell ${cellId}.`);
      const cell = new GrpcCell(cellId, { sessionId: id, link, service, waitForEvents, failed });
      cells.set(cellId, cell);
      return watch(cellId, cell.execute(source, tools, catalog));
    },

    async wait(cellId) {
      checkOpen();
      const cell = cells.get(cellId);
      if (!cell) throw new CodeModeError("not_found", `There is no cell ${cellId}, or its result was already read.`);
      if (cell.watched) throw new CodeModeError("conflict", "The cell already has a watcher. Wait for its outcome.");
      return watch(cellId, cell.wait());
    },

    flush(cellId) {
      if (state === "open") cells.get(cellId)?.flush();
    },

    async terminate(cellId) {
      checkOpen();
      // A cell that could not be stopped must not run on, so any failure ends the link.
      await cells.get(cellId)?.terminate().catch(failed);
      if (link.lost) throw link.lost;
    },

    async restore(values) {
      for (const chunk of chunkWrites(values)) {
        checkOpen();
        await service.restore(id, chunk).catch((error: unknown) => {
          throw error instanceof CodeModeError ? error : link.explain(error);
        });
      }
    },
    answer: answerQueue((answers) => {
      if (state === "open") service.answer(id, answers).catch(failed);
    }),
    shutdown,
  };
}
