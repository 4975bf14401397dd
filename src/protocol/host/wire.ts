import * as z from "zod";
import { VERSION } from "../../base/version.ts";
import { Content } from "../content.ts";
import { CallId, CellId, SessionId } from "../ids.ts";
import { StoreChunk } from "./store.ts";

/** Rises when a change to these messages would break an older peer. Additions are capabilities instead. */
export const HOST_PROTOCOL = 1;

/** The host reports store commits and takes a restored store. */
export const STORE_CAPABILITY = "store";

/** Both ends send this first. Its shape never changes, so that any two versions can report a mismatch. */
export const Hello = z.object({ protocol: z.number(), version: z.string().max(64), capabilities: z.array(z.string()) });
export type Hello = z.infer<typeof Hello>;

export const HELLO: Hello = {
  protocol: HOST_PROTOCOL,
  version: VERSION,
  capabilities: [STORE_CAPABILITY],
};

/** A host lists this capability while it shuts down. A client should then close each session once its cells have ended. */
export const DRAINING = "draining";
export const DRAINING_HELLO: Hello = { ...HELLO, capabilities: [...HELLO.capabilities, DRAINING] };

export function describeMismatch(client: Hello, host: Hello): string {
  return (
    `The client is version ${client.version} (protocol ${client.protocol}) and the host is version ${host.version} ` +
    `(protocol ${host.protocol}). Install the same version of both.`
  );
}

const output = z.array(Content);
const Outcome = z.discriminatedUnion("state", [
  z.object({ state: z.literal("yielded"), byCell: z.boolean(), output }),
  z.object({ state: z.literal("completed"), error: z.string().nullable(), output }),
  z.object({ state: z.literal("terminated"), output }),
]);

const OfSession = z.object({ sessionId: SessionId });
const OfCell = OfSession.extend({ cellId: CellId });

/** `tools` is left out when the revision is the one that the session was last sent. */
const Catalog = z.object({
  revision: z.number(),
  tools: z.array(z.object({ name: z.string().min(1).max(256), description: z.string() })).optional(),
});

export const HOST_REQUESTS = {
  initialize: { params: Hello, result: Hello },
  "session/open": { params: z.object({}), result: OfSession },
  "session/restore": { params: OfSession.extend({ chunk: StoreChunk }), result: z.null() },
  "session/execute": { params: OfCell.extend({ source: z.string(), catalog: Catalog }), result: Outcome },
  "session/wait": { params: OfCell, result: Outcome },
  /** The next part of a result that is a string. It goes before the string that `session/answers` then brings. */
  "session/answerText": { params: OfSession.extend({ callId: CallId, text: z.string() }), result: z.null() },
  "session/terminate": { params: OfCell, result: z.null() },
  "session/shutdown": { params: OfSession, result: z.null() },
};

/** A call's result is JSON text in a string, so that only the cell parses it. */
const Answer = z.union([
  z.object({ callId: CallId, json: z.string() }),
  z.object({ callId: CallId, error: z.string() }),
]);
export type Answer = z.infer<typeof Answer>;

const SessionEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("call"),
    cellId: CellId,
    callId: CallId,
    tool: z.string().max(256),
    inputJson: z.string().optional(),
  }),
  z.object({ type: z.literal("notify"), cellId: CellId, text: z.string() }),
  z.object({ type: z.literal("commit"), cellId: CellId, chunk: StoreChunk }),
]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export const HOST_NOTIFICATIONS = {
  /** To the host. */
  "session/answers": OfSession.extend({ answers: z.array(Answer) }),
  /** To the host: one part of a long result, one result at a time. `session/answers` brings the last part. */
  "session/answerPart": OfSession.extend({ callId: CallId, json: z.string() }),
  /** To the host. */
  "session/flush": OfCell,
  /** From the host. */
  "host/draining": z.object({}),
  /** From the host. */
  "session/events": OfSession.extend({ events: z.array(SessionEvent) }),
};
