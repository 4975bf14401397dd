import { randomUUID } from "node:crypto";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { CodeModeError } from "../../../src/base/errors.ts";
import type { ExecuteRequest, SessionEventSchema, WaitRequest } from "../../../src/protocol/host/proto/codex_pb.ts";
import { chunkWrites, type StoreChunk, WriteAssembler } from "../../../src/protocol/host/store.ts";
import type { CallResult, ToolCall } from "../../core/calls.ts";
import type { Host } from "../../core/host.ts";
import type { Session, SessionListener, SessionOptions } from "../../core/session.ts";
import type { Outcome } from "../../core/watch.ts";
import { CatalogRevisions, type GrpcTool } from "./catalog-revisions.ts";
import { checkId } from "./checks.ts";
import { Observations } from "./observations.ts";
import { Subscriptions } from "./subscriptions.ts";

const DEFAULT_YIELD_MS = 10_000n;
/** An invocation id is a UUID whose last group is the call's number, so that answered ones need not be remembered. */
const CALL_DIGITS = 12;

/** The reply stream of OpenSession, which carries the session's events. The session ends when the stream does. */
export interface SessionStream {
  send: (event: MessageInitShape<typeof SessionEventSchema>["event"]) => void;
  /** Undefined in Codex's service, which does not report commits. */
  commit: ((executionId: string, chunk: StoreChunk) => void) | undefined;
  end(): void;
}

/** An Execute or a Wait under way. */
export interface Observation {
  cellId: string;
  outcome: Promise<Outcome>;
  /** The client has dropped the request. */
  drop: () => void;
}

/** A session of the core, with the ids and streams that gRPC adds to it. */
export class ServerSession {
  readonly executes = new Observations("execution_id");
  readonly waits = new Observations("wait_id");
  readonly subscriptions = new Subscriptions();
  /** The client asked the host to fit output to a token budget. */
  truncates = false;
  notifications = 0;
  readonly #session: Session<GrpcTool>;
  readonly #stream: SessionStream;
  readonly #catalogs = new CatalogRevisions();
  readonly #restoring = new WriteAssembler();
  readonly #running = new Map<string, { executionId: string; toolCallId: string }>();
  readonly #invocationPrefix = randomUUID().slice(0, -CALL_DIGITS);
  #lastCell = 0;

  constructor(host: Host, options: SessionOptions, stream: SessionStream) {
    this.#stream = stream;
    this.#session = host.openSession(options, this.#listener());
  }

  get id(): string {
    return this.#session.id;
  }

  execute(request: ExecuteRequest, liveAfterMs?: number): Observation {
    const { executionId, toolCallId, source, yieldTimeMs = DEFAULT_YIELD_MS } = request;
    checkId("tool_call_id", toolCallId);
    this.executes.claim(executionId);
    const cellId = String(this.#lastCell + 1);
    const cell = this.#session.execute({ cellId, source, catalog: this.#catalogs.for(request) });
    this.#lastCell++;
    this.#running.set(cellId, { executionId, toolCallId });
    const watcher = cell.watch({ yieldAfterMs: Number(yieldTimeMs), liveAfterMs });
    return { cellId, outcome: this.executes.follow(executionId, watcher), drop: () => cell.discard() };
  }

  /** Undefined if there is no such cell. */
  wait({ cellId, waitId, yieldTimeMs }: WaitRequest, liveAfterMs?: number): Observation | undefined {
    const cell = this.#session.cell(checkId("cell_id", cellId));
    this.waits.claim(waitId);
    const watcher = cell?.watch({ yieldAfterMs: Number(yieldTimeMs), liveAfterMs });
    return watcher && { cellId, outcome: this.waits.follow(waitId, watcher), drop: () => watcher.cancel() };
  }

  /** Undefined if there is no such cell. */
  terminate(cellId: string): Outcome | undefined {
    const cell = this.#session.cell(checkId("cell_id", cellId));
    const outcome = cell?.terminate();
    cell?.discard();
    return outcome;
  }

  answer(invocationId: string, result: CallResult): void {
    const callId = Number(`0x${checkId("invocation_id", invocationId).slice(-CALL_DIGITS)}`);
    if (invocationId.toLowerCase() === this.#invocationId(callId)) {
      this.subscriptions.settled(callId);
      if (this.#session.answer(callId, result)) return;
    }
    throw new CodeModeError("not_found", `The session made no call ${invocationId}.`);
  }

  restore(chunk: StoreChunk): void {
    const writes = this.#restoring.add(chunk);
    if (writes) this.#session.restore(writes);
  }

  close(): void {
    this.#session.close();
    this.subscriptions.end();
    this.#stream.end();
  }

  #invocationId(callId: number): string {
    return this.#invocationPrefix + callId.toString(16).padStart(CALL_DIGITS, "0");
  }

  #listener(): SessionListener<GrpcTool> {
    const stream = this.#stream;
    const executionOf = (cellId: string): string => this.#running.get(cellId)?.executionId ?? "";
    return {
      called: (call) => this.#sendCall(executionOf(call.cellId), call),
      callCancelled: (callId) => {
        this.subscriptions.settled(callId);
        stream.send({ case: "toolCallCancelled", value: { invocationId: this.#invocationId(callId) } });
      },
      notified: (cellId, text) => {
        const { executionId, toolCallId: callId } = this.#running.get(cellId) ?? {};
        this.notifications++;
        stream.send({
          case: "notification",
          value: { notificationId: randomUUID(), executionId, cellId, callId, text },
        });
      },
      committed(cellId, writes) {
        if (stream.commit) for (const chunk of chunkWrites(writes)) stream.commit(executionOf(cellId), chunk);
      },
      cellClosed: (cellId, finalSequence) => {
        const closed = { executionId: executionOf(cellId), cellId, finalToolCallSequence: BigInt(finalSequence) };
        this.#running.delete(cellId);
        stream.send({ case: "cellClosed", value: closed });
      },
    };
  }

  #sendCall(executionId: string, { id, cellId, sequence, tool, inputJson }: ToolCall<GrpcTool>): void {
    const sent = this.subscriptions.send(id, tool.toolName, {
      sessionId: this.id,
      executionId,
      cellId,
      invocationId: this.#invocationId(id),
      runtimeToolCallId: `tool-${sequence}`,
      toolName: tool.toolName,
      toolKind: tool.kind,
      inputJson: inputJson === undefined ? undefined : Buffer.from(inputJson),
      sequence: BigInt(sequence),
    });
    if (!sent) this.#session.answer(id, { error: `The client is not listening for calls of ${tool.name}.` });
  }
}
