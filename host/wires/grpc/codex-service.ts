import type { DescMessage } from "@bufbuild/protobuf";
import { invalid } from "../../../src/base/errors.ts";
import {
  CodeModeHost,
  type CompleteToolCallRequest,
  Truncation,
  type WaitResponseSchema,
} from "../../../src/protocol/host/proto/codex_pb.ts";
import type { CallResult } from "../../core/calls.ts";
import type { Outcome } from "../../core/watch.ts";
import { checkId, checkJson } from "./checks.ts";
import { fitForModel, type OutcomeMessage, toOutcomeMessage } from "./outcomes.ts";
import type { Reply } from "./reply.ts";
import { route, type Route } from "./server.ts";
import type { Observation, ServerSession } from "./session.ts";
import type { Sessions } from "./sessions.ts";

const DEFAULT_OUTPUT_TOKENS = 10_000n;

const numberOf = (value: bigint | undefined): number | undefined => (value === undefined ? undefined : Number(value));

export function resultOf({ outcome }: CompleteToolCallRequest, readJson: typeof checkJson): CallResult {
  if (outcome.case === "succeeded") return { json: readJson("output_json", outcome.value.outputJson) };
  if (outcome.case === "failed") return { error: outcome.value.message };
  throw invalid("A completion needs an outcome: succeeded or failed.");
}

/** Calls `end` with the outcome of an Execute or a Wait, and drops the observation if the client goes away first. */
export function follow(observation: Observation, reply: Reply<DescMessage>, end: (outcome: Outcome) => void): void {
  reply.onDrop(observation.drop);
  observation.outcome.then(end).catch((error: unknown) => reply.fail(error));
}

interface OutcomeRequest {
  cellId: string;
  maxOutputTokens?: bigint | undefined;
}

function describe(
  session: ServerSession,
  wanted: OutcomeRequest,
  outcome: Outcome,
  reply: Reply<DescMessage>,
): OutcomeMessage {
  const { cellId, maxOutputTokens = DEFAULT_OUTPUT_TOKENS } = wanted;
  const fitted = session.truncates ? fitForModel(outcome, Number(maxOutputTokens)) : outcome;
  return toOutcomeMessage(cellId, fitted, reply.elapsedNs);
}

function endWait(
  session: ServerSession,
  wanted: OutcomeRequest,
  reply: Reply<typeof WaitResponseSchema>,
  outcome?: Outcome,
): void {
  const error = `Cell ${wanted.cellId} was not found: it never ran, or its result was already given.`;
  const value = describe(session, wanted, outcome ?? { state: "completed", error, output: [] }, reply);
  reply.end({ cell: { case: outcome ? "liveCell" : "missingCell", value } });
}

/** The service that Codex defines. */
export function codexRoutes(sessions: Sessions): Route[] {
  const { method } = CodeModeHost;
  return [
    route(method.openSession, (request, reply) => {
      if (request.maxPendingDelegateCalls === 0) throw invalid("max_pending_delegate_calls must be at least 1.");
      const options = {
        maxOpenCalls: request.maxPendingDelegateCalls,
        maxYieldMs: numberOf(request.cellExecutionLimits?.maxYieldTimeMs),
        cellMemoryBytes: numberOf(request.cellExecutionLimits?.maxHeapSizeBytes),
        truncates: request.outputTruncation === Truncation.SERVER,
      };
      sessions.open(options, reply, (event) => reply.send({ event }));
      reply.beatEvery(request.heartbeatIntervalS * 1000, { event: { case: "heartbeat", value: {} } });
    }),
    route(method.closeSession, (request, reply) => {
      sessions.close(sessions.find(request));
      reply.end({});
    }),
    route(method.subscribeToToolCalls, (request, reply) => {
      const session = sessions.find(request);
      session.subscriptions.add(reply, request.toolNames, () => sessions.close(session));
      reply.beatEvery(request.heartbeatIntervalS * 1000, { sessionId: session.id, heartbeat: {} });
    }),
    route(method.completeToolCall, (request, reply) => {
      sessions.find(request).answer(request.invocationId, resultOf(request, checkJson));
      reply.end({});
    }),
    route(method.acknowledgeNotification, (request, reply) => {
      sessions.find(request);
      checkId("notification_id", request.notificationId);
      reply.end({});
    }),
    route(method.execute, (request, reply) => {
      const session = sessions.find(request);
      const observation = session.execute(request);
      const wanted = { cellId: observation.cellId, maxOutputTokens: request.maxOutputTokens };
      reply.send({ event: { case: "started", value: { executionId: request.executionId, cellId: wanted.cellId } } });
      follow(observation, reply, (outcome) =>
        reply.end({ event: { case: "outcome", value: describe(session, wanted, outcome, reply) } }),
      );
    }),
    route(method.wait, (request, reply) => {
      const session = sessions.find(request);
      const observation = session.wait(request);
      if (observation) follow(observation, reply, (outcome) => endWait(session, request, reply, outcome));
      else endWait(session, request, reply);
    }),
    route(method.yieldObservation, (request, reply) => {
      const { executes, waits } = sessions.find(request);
      const { observation } = request;
      if (!observation.case) throw invalid("Name an execution_id or a wait_id.");
      (observation.case === "executionId" ? executes : waits).signal(observation.value, "yield");
      reply.end({});
    }),
    route(method.cancelWait, (request, reply) => {
      sessions.find(request).waits.signal(request.waitId, "cancel");
      reply.end({});
    }),
    route(method.terminate, (request, reply) => {
      const session = sessions.find(request);
      endWait(session, request, reply, session.terminate(request.cellId));
    }),
  ];
}
