import type { DescMessage } from "@bufbuild/protobuf";
import { CodeModeError } from "../../../src/base/errors.ts";
import { Truncation } from "../../../src/protocol/host/proto/codex_pb.ts";
import type { Host } from "../../core/host.ts";
import type { SessionOptions } from "../../core/session.ts";
import { checkId } from "./checks.ts";
import type { Reply } from "./reply.ts";
import { ServerSession, type SessionStream } from "./session.ts";

/** The open sessions. Any connection may use one whose id it knows. */
export class Sessions {
  readonly #host: Host;
  readonly #open = new Map<string, ServerSession>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** Opens a session that lives as long as `reply` is open, and sends its `opened` event. */
  open(
    options: SessionOptions & { truncates?: boolean },
    reply: Reply<DescMessage>,
    send: SessionStream["send"],
    commit?: SessionStream["commit"],
  ): void {
    const session = new ServerSession(this.#host, options, { send, commit, end: () => reply.end() });
    session.truncates = options.truncates ?? false;
    this.#open.set(session.id, session);
    reply.onDrop(() => this.close(session));
    send({
      case: "opened",
      value: {
        sessionId: session.id,
        outputTruncation: session.truncates ? Truncation.SERVER : undefined,
        supportsCatalogRevision: true,
        supportsToolCatalogSignature: true,
      },
    });
  }

  find({ sessionId }: { sessionId: string }): ServerSession {
    const session = this.#open.get(checkId("session_id", sessionId));
    if (session) return session;
    throw new CodeModeError("not_found", `There is no session ${sessionId}. Open a new one.`);
  }

  close(session: ServerSession): void {
    if (this.#open.delete(session.id)) session.close();
  }
}
