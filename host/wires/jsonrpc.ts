import "vscode-jsonrpc/node";
import { CodeModeError, invalid } from "../../src/base/errors.ts";
import { HOST_LIMITS, RESULT_TOO_LARGE } from "../../src/protocol/host/limits.ts";
import { Batch, type TextLink } from "../../src/protocol/host/link.ts";
import { HostRpc } from "../../src/protocol/host/rpc.ts";
import { chunkWrites, WriteAssembler } from "../../src/protocol/host/store.ts";
import { describeMismatch, HELLO, type Hello, HOST_PROTOCOL, type SessionEvent } from "../../src/protocol/host/wire.ts";
import type { CallId, CellId, SessionId } from "../../src/protocol/ids.ts";
import { Catalog } from "../core/catalog.ts";
import type { Cell } from "../core/cell.ts";
import type { Host } from "../core/host.ts";
import type { Session } from "../core/session.ts";
import { LIVE_AFTER_MS, type Outcome } from "../core/watch.ts";

interface Served {
  session: Session;
  events: Batch<SessionEvent>;
  restoring: WriteAssembler;
  /** The parts so far of a long result. */
  partialResult?: { callId: CallId; json: string } | undefined;
  offered?: { revision: number; catalog: Catalog };
}

function openSession(host: Host, rpc: HostRpc): Served {
  const events = new Batch<SessionEvent>(queueMicrotask, (batch) =>
    rpc.notify("session/events", { sessionId: session.id, events: batch }),
  );
  const session: Session = host.openSession(
    {},
    {
      called: ({ id, cellId, tool, inputJson }) =>
        events.add(
          { type: "call", cellId: cellId as CellId, callId: String(id) as CallId, tool: tool.name, inputJson },
          inputJson?.length,
        ),
      notified: (cellId, text) => events.add({ type: "notify", cellId: cellId as CellId, text }, text.length),
      committed(cellId, writes) {
        for (const chunk of chunkWrites(writes)) {
          events.add({ type: "commit", cellId: cellId as CellId, chunk });
          events.flush();
        }
      },
      // A JSON-RPC client always watches its cells, so it learns of both from a cell's last outcome.
      callCancelled() {},
      cellClosed() {},
    },
  );
  return { session, events, restoring: new WriteAssembler() };
}

async function watch({ events }: Served, cell: Cell): Promise<Outcome> {
  const outcome = await cell.watch({ liveAfterMs: LIVE_AFTER_MS }).outcome;
  events.flush();
  return outcome;
}

/** Serves one client. When its link ends, its sessions are closed and the promise resolves. */
export function serveJsonRpc(host: Host, link: TextLink): Promise<void> {
  const sessions = new Map<SessionId, Served>();
  const ended = Promise.withResolvers<void>();
  const rpc = new HostRpc(link, () => {
    for (const { session } of sessions.values()) session.close();
    host.draining.removeEventListener("abort", askToLeave);
    ended.resolve();
  });
  const askToLeave = (): void => rpc.notify("host/draining", {});
  host.draining.addEventListener("abort", askToLeave);
  let client: Hello | undefined;

  function find(sessionId: SessionId): Served {
    const served = sessions.get(sessionId);
    if (served) return served;
    throw new CodeModeError("not_found", `There is no session ${sessionId}. Open a new one.`);
  }

  rpc.onRequest("initialize", (hello) => {
    client = hello;
    return host.hello;
  });
  rpc.onRequest("session/open", () => {
    if (!client) throw invalid("Send initialize before opening a session.");
    if (client.protocol !== HOST_PROTOCOL) throw new CodeModeError("host_unavailable", describeMismatch(client, HELLO));
    const served = openSession(host, rpc);
    sessions.set(served.session.id, served);
    return { sessionId: served.session.id };
  });
  rpc.onRequest("session/restore", ({ sessionId, chunk }) => {
    const { session, restoring } = find(sessionId);
    const writes = restoring.add(chunk);
    if (writes) session.restore(writes);
    return null;
  });
  rpc.onRequest("session/execute", ({ sessionId, cellId, source, catalog: { revision, tools } }) => {
    const served = find(sessionId);
    if (tools) served.offered = { revision, catalog: new Catalog(tools) };
    if (served.offered?.revision !== revision) {
      throw new CodeModeError("conflict", `The session has no catalog of revision ${revision}. Send its tools.`);
    }
    return watch(served, served.session.execute({ cellId, source, catalog: served.offered.catalog }));
  });
  rpc.onRequest("session/wait", ({ sessionId, cellId }) => {
    const served = find(sessionId);
    const cell = served.session.cell(cellId);
    if (cell) return watch(served, cell);
    throw new CodeModeError("not_found", `There is no cell ${cellId}: it never ran, or its result was already read.`);
  });
  rpc.onRequest("session/answerText", async ({ sessionId, callId, text }) => {
    await find(sessionId).session.answerText(Number(callId), text);
    return null;
  });
  rpc.onRequest("session/terminate", ({ sessionId, cellId }) => {
    find(sessionId).session.cell(cellId)?.terminate();
    return null;
  });
  rpc.onRequest("session/shutdown", ({ sessionId }) => {
    find(sessionId).session.close();
    sessions.delete(sessionId);
    return null;
  });
  rpc.onNotification("session/flush", ({ sessionId, cellId }) =>
    sessions.get(sessionId)?.session.cell(cellId)?.flush(),
  );
  rpc.onNotification("session/answerPart", ({ sessionId, callId, json }) => {
    const served = sessions.get(sessionId);
    if (!served) return;
    served.partialResult = {
      callId,
      json: served.partialResult?.callId === callId ? served.partialResult.json + json : json,
    };
    if (served.partialResult.json.length > HOST_LIMITS.callResultBytes) throw new Error(RESULT_TOO_LARGE);
  });
  rpc.onNotification("session/answers", ({ sessionId, answers }) => {
    const served = sessions.get(sessionId);
    for (const answer of answers) {
      if (served?.partialResult?.callId === answer.callId) {
        if ("json" in answer) answer.json = served.partialResult.json + answer.json;
        served.partialResult = undefined;
      }
      served?.session.answer(Number(answer.callId), answer);
    }
  });
  return ended.promise;
}
