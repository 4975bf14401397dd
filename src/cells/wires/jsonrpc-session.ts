import { setImmediate } from "node:timers/promises";
import type { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { MIB } from "../../protocol/host/limits.ts";
import type { HostRpc } from "../../protocol/host/rpc.ts";
import { chunkWrites, WriteAssembler } from "../../protocol/host/store.ts";
import type { SessionEvent } from "../../protocol/host/wire.ts";
import type { CallId, CellId, SessionId } from "../../protocol/ids.ts";
import type {
  CallResult,
  CellOutcome,
  ExecuteRequest,
  HostSession,
  OfferedTool,
  SessionListener,
  StoreValue,
} from "../host.ts";
import { answerQueue, checkSource } from "./bounds.ts";

/** A longer result is sent in parts. Escaping and encoding 20 MB in one go blocks the event loop for about 0.3 s. */
const PART_CHARS = MIB;

export class JsonRpcSession implements HostSession {
  readonly answer: (callId: CallId, result: CallResult) => void;
  readonly #rpc: HostRpc;
  readonly #sessionId: SessionId;
  readonly #listener: SessionListener;
  readonly #forget: () => void;
  readonly #commit = new WriteAssembler();
  #offered: readonly OfferedTool[] | undefined;
  readonly #largeAnswers = new Mutex();
  #revision = 0;
  #shuttingDown = false;
  #lost: CodeModeError | undefined;

  /** After `forget`, the connection calls neither `receive` nor `lose`. */
  constructor(rpc: HostRpc, sessionId: SessionId, listener: SessionListener, forget: () => void) {
    this.#rpc = rpc;
    this.#sessionId = sessionId;
    this.#listener = listener;
    this.#forget = forget;
    this.answer = answerQueue((answers) => {
      const [first] = answers;
      if (answers.length === 1 && first && "json" in first && first.json.length > PART_CHARS)
        void this.#largeAnswers.run(() => this.#sendInParts(first.callId, first.json));
      else rpc.notify("session/answers", { sessionId, answers });
    });
  }

  async execute({ cellId, source, tools }: ExecuteRequest): Promise<CellOutcome> {
    checkSource(source);
    const catalog =
      tools === this.#offered
        ? { revision: this.#revision }
        : { revision: ++this.#revision, tools: tools.map(({ name, description }) => ({ name, description })) };
    this.#offered = tools;
    return this.#rpc
      .request("session/execute", { sessionId: this.#sessionId, cellId, source, catalog })
      .catch((error) => {
        // A refused request may not have installed its catalog.
        this.#offered = undefined;
        return this.#explain(error);
      });
  }

  wait(cellId: CellId): Promise<CellOutcome> {
    return this.#rpc.request("session/wait", { sessionId: this.#sessionId, cellId }).catch(this.#explain);
  }

  flush(cellId: CellId): void {
    this.#rpc.notify("session/flush", { sessionId: this.#sessionId, cellId });
  }

  async terminate(cellId: CellId): Promise<void> {
    await this.#rpc.request("session/terminate", { sessionId: this.#sessionId, cellId }).catch(this.#explain);
  }

  async restore(values: readonly StoreValue[]): Promise<void> {
    for (const chunk of chunkWrites(values)) {
      await this.#rpc.request("session/restore", { sessionId: this.#sessionId, chunk }).catch(this.#explain);
    }
  }

  async shutdown(): Promise<void> {
    this.#shuttingDown = true;
    try {
      await this.#rpc.request("session/shutdown", { sessionId: this.#sessionId });
    } catch {
      // The session is gone either way.
    }
    this.#forget();
  }

  receive(events: SessionEvent[]): void {
    for (const event of events) {
      if (event.type === "call") {
        const { callId, cellId, tool, inputJson } = event;
        this.#listener.called({ callId, cellId, tool, inputJson });
      } else if (event.type === "notify") {
        this.#listener.notified(event.cellId, event.text);
      } else {
        const writes = this.#commit.add(event.chunk);
        if (writes) this.#listener.committed(event.cellId, writes);
      }
    }
  }

  lose(cause: CodeModeError): void {
    this.#lost = cause;
    if (!this.#shuttingDown) this.#listener.lost(cause);
  }

  async #sendInParts(callId: CallId, whole: string): Promise<void> {
    const sessionId = this.#sessionId;
    let json = whole;
    for (; json.length > PART_CHARS; json = json.slice(PART_CHARS)) {
      this.#rpc.notify("session/answerPart", { sessionId, callId, json: json.slice(0, PART_CHARS) });
      await setImmediate();
    }
    this.#rpc.notify("session/answers", { sessionId, answers: [{ callId, json }] });
  }

  readonly #explain = (error: unknown): never => {
    throw this.#lost ?? error;
  };
}
