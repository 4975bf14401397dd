import type { DescMessage } from "@bufbuild/protobuf";
import { CodeModeError } from "../../../src/base/errors.ts";
import { Truncation } from "../../../src/protocol/host/proto/codex_pb.ts";
import type { Host } from "../../core/host.ts";
import type { SessionOptions } from "../../core/session.ts";
import { checkId } from "./checks.ts";
import type { Reply } from "./reply.ts";
import { GrpcSession } from "./session.ts";
import type { Lease } from "./session.ts";

/** The open sessions. Any connection may use one whose id it knows. */
export class Sessions {
  readonly #host: Host;
  readonly #open = new Map<string, GrpcSession>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** Opens a session that lives as long as `stream`, and sends `opened` through `lease`. */
  open(options: SessionOptions & { truncates?: boolean }, stream: Reply<DescMessage>, lease: Omit<Lease, "end">): void {
    const session = new GrpcSession(this.#host, options, { ...lease, end: () => stream.end() });
    session.truncates = options.truncates ?? false;
    this.#open.set(session.id, session);
    stream.onDrop(() => this.close(session));
    lease.send({
      case: "opened",
      value: {
        sessionId: session.id,
        outputTruncation: session.truncates ? Truncation.SERVER : undefined,
        supportsCatalogRevision: true,
        supportsToolCatalogSignature: true,
      },
    });
  }

  find({ sessionId }: { sessionId: string }): GrpcSession {
    const session = this.#open.get(checkId("session_id", sessionId));
    if (session) return session;
    throw new CodeModeError("not_found", `There is no session ${sessionId}. Open a new one.`);
  }

  close(session: GrpcSession): void {
    if (this.#open.delete(session.id)) session.close();
  }
}
