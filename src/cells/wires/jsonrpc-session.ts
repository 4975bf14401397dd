import { setImmediate } from "node:timers/promises";
import type { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { HOST_LIMITS, MIB, RESULT_TOO_LARGE } from "../../protocol/host/limits.ts";
import type { HostRpc } from "../../protocol/host/rpc.ts";
import { chunkWrites, WriteAssembler } from "../../protocol/host/store.ts";
import type { SessionEvent } from "../../protocol/host/wire.ts";
import type { CallId, SessionId } from "../../protocol/ids.ts";
import type { HostSession, OfferedTool, SessionListener } from "../host.ts";
import { answerQueue, checkSource, isOver } from "./bounds.ts";

/** A longer result is sent in parts. Escaping and encoding 20 MB in one go blocks the event loop for about 0.3 s. */
const PART_CHARS = MIB;
/** A string is streamed in parts of this length, each once the last was taken, so that it piles up nowhere. */
const TEXT_PART_CHARS = 48 * 1024;

export interface JsonRpcSession extends HostSession {
  receive(events: SessionEvent[]): void;
  lose(cause: CodeModeError): void;
}

/** After `forget`, the connection calls neither `receive` nor `lose`. */
export function jsonRpcSession(
  rpc: HostRpc,
  sessionId: SessionId,
  listener: SessionListener,
  streamsText: boolean,
  forget: () => void,
): JsonRpcSession {
  const commit = new WriteAssembler();
  const largeAnswers = new Mutex();
  let offered: readonly OfferedTool[] | undefined;
  let revision = 0;
  let shuttingDown = false;

  async function sendInParts(callId: CallId, json: string): Promise<void> {
    for (; json.length > PART_CHARS; json = json.slice(PART_CHARS)) {
      rpc.notify("session/answerPart", { sessionId, callId, json: json.slice(0, PART_CHARS) });
      await setImmediate();
    }
    rpc.notify("session/answers", { sessionId, answers: [{ callId, json }] });
  }

  async function streamText(callId: CallId, text: string): Promise<void> {
    if (isOver(text, HOST_LIMITS.callResultBytes))
      return rpc.notify("session/answers", { sessionId, answers: [{ callId, error: RESULT_TOO_LARGE }] });
    for (let at = 0; at < text.length; at += TEXT_PART_CHARS)
      await rpc.request("session/answerText", { sessionId, callId, text: text.slice(at, at + TEXT_PART_CHARS) });
    rpc.notify("session/answers", { sessionId, answers: [{ callId, json: '""' }] });
  }

  return {
    async execute({ cellId, source, tools }) {
      checkSource(source);
      const catalog =
        tools === offered
          ? { revision }
          : { revision: ++revision, tools: tools.map(({ name, description }) => ({ name, description })) };
      offered = tools;
      return rpc.request("session/execute", { sessionId, cellId, source, catalog }).catch((error: unknown) => {
        // A refused request may not have installed its catalog.
        offered = undefined;
        throw error;
      });
    },
    wait: (cellId) => rpc.request("session/wait", { sessionId, cellId }),
    flush: (cellId) => rpc.notify("session/flush", { sessionId, cellId }),
    async terminate(cellId) {
      await rpc.request("session/terminate", { sessionId, cellId });
    },
    answer: answerQueue((answers) => {
      const [first] = answers;
      if (answers.length === 1 && first && "json" in first && first.json.length > PART_CHARS)
        void largeAnswers.run(() => sendInParts(first.callId, first.json));
      else rpc.notify("session/answers", { sessionId, answers });
    }),
    // It fails only once the session is gone, and its cell with it.
    answerText: streamsText ? (callId, text) => void streamText(callId, text).catch(() => {}) : undefined,
    async restore(values) {
      for (const chunk of chunkWrites(values)) await rpc.request("session/restore", { sessionId, chunk });
    },
    async shutdown() {
      shuttingDown = true;
      // The session is gone either way.
      await rpc.request("session/shutdown", { sessionId }).catch(() => {});
      forget();
    },
    receive(events) {
      for (const event of events) {
        if (event.type === "call") {
          const { callId, cellId, tool, inputJson } = event;
          listener.called({ callId, cellId, tool, inputJson });
        } else if (event.type === "notify") {
          listener.notified(event.cellId, event.text);
        } else {
          const writes = commit.add(event.chunk);
          if (writes) listener.committed(event.cellId, writes);
        }
      }
    },
    lose(cause) {
      if (!shuttingDown) listener.lost(cause);
    },
  };
}
