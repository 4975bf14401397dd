import { invalid } from "../../base/errors.ts";
import { STATUS } from "../../protocol/host/grpc.ts";
import { HOST_LIMITS } from "../../protocol/host/limits.ts";
import type { Heartbeat } from "../../protocol/host/network.ts";
import type { Answer } from "../../protocol/host/wire.ts";
import type { GrpcChannel } from "./grpc-channel.ts";
import { statusOf } from "./grpc-link.ts";
import { type GrpcService, toCompletion, type Watched } from "./grpc-service.ts";

/** Leaves room in the session's budget for several such cells at once. */
const CELL_OPEN_CALLS = 256;

/**
 * Codex's host rejects calls past its limit, and rejects with bare strings. Run ahead of a cell, this makes calls queue
 * and fail with an `Error`, as the model is told that they do. It is one line, so that line numbers stay true.
 */
const PRELUDE = `{
  const { Error, JSON, Object, Promise, Reflect, tools: direct } = globalThis;
  const waiting = [];
  let open = 0, woken = 0;
  const queued = (tool) => async (input) => {
    if (open < ${CELL_OPEN_CALLS}) open++;
    else {
      if (input !== undefined) input = JSON.parse(JSON.stringify(input));
      await new Promise((wake) => waiting.push(wake));
    }
    try { return await tool(input); }
    catch (error) { throw typeof error === "string" ? new Error(error) : error; }
    finally { if (woken < waiting.length) waiting[woken++](); else open--; }
  };
  Reflect.set(globalThis, "tools", Object.fromEntries(Object.entries(direct).map(([name, tool]) => [name, queued(tool)])));
}`.replaceAll(/\s+/g, " ");

const RESULT_REFUSED: number[] = [STATUS.invalidArgument, STATUS.outOfRange];

/** For a host that has only Codex's service. */
export function codexService(channel: GrpcChannel, heartbeat: Heartbeat): GrpcService {
  const { codex } = channel;

  async function complete(sessionId: string, answer: Answer): Promise<void> {
    try {
      await channel.unary(codex.completeToolCall, toCompletion(sessionId, answer));
    } catch (error) {
      const status = statusOf(error);
      if ("error" in answer || !status || !RESULT_REFUSED.includes(status.code)) throw error;
      // The call is still open, and its cell would wait for ever.
      const message = `The tool ran, but the host refused its result (${status.details}). Ask for less at a time.`;
      await complete(sessionId, { callId: answer.callId, error: message });
    }
  }

  const opening = {
    maxPendingDelegateCalls: HOST_LIMITS.mostOpenCalls,
    heartbeatIntervalS: Math.ceil(heartbeat.intervalMs / 1000),
  };
  return {
    openSession: (listener) => channel.stream(codex.openSession, opening, ({ event }) => listener.event(event)),
    async execute(request, started) {
      let watched: Watched | undefined;
      await channel.stream(codex.execute, { ...request, source: PRELUDE + request.source }, ({ event }) => {
        if (event.case === "started") started(event.value.cellId);
        if (event.case === "outcome") watched = { outcome: event.value };
      });
      return watched;
    },
    async wait(request) {
      const { cell } = await channel.unary(codex.wait, request);
      return cell.case === "liveCell" ? { outcome: cell.value } : undefined;
    },
    answer: (sessionId, answers) => Promise.all(answers.map((answer) => complete(sessionId, answer))),
    restore: () => Promise.reject(invalid("This host does not take a restored store.")),
  };
}
