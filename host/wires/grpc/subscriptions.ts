import type { MessageInitShape } from "@bufbuild/protobuf";
import { CodeModeError, invalid } from "../../../src/base/errors.ts";
import type { ToolCallSchema, ToolName } from "../../../src/protocol/host/proto/codex_pb.ts";
import { checkId } from "./checks.ts";
import type { Reply } from "./reply.ts";

const MAX_SUBSCRIPTIONS = 128;
const MAX_NAMES = 64;

type Stream = Reply<typeof ToolCallSchema>;

const keyOf = ({ name, namespace }: ToolName): string => JSON.stringify([namespace || "functions", name]);

/** The streams that carry a session's tool calls, and which of them has each open call. */
export class Subscriptions {
  /** An empty set matches every tool. */
  readonly #names = new Map<Stream, Set<string>>();
  /** The stream that each unanswered call was sent on. */
  readonly #carriers = new Map<number, Stream>();

  /** `abandoned` is called if the stream is dropped with a call unanswered. */
  add(stream: Stream, names: ToolName[], abandoned: () => void): void {
    if (names.length > MAX_NAMES) throw invalid(`A subscription may name at most ${MAX_NAMES} tools.`);
    for (const { name } of names) checkId("A tool's name", name);
    if (this.#names.size >= MAX_SUBSCRIPTIONS) {
      throw new CodeModeError("overloaded", `The session is at its limit of ${MAX_SUBSCRIPTIONS} subscriptions.`);
    }
    this.#names.set(stream, new Set(names.map(keyOf)));
    stream.onDrop(() => {
      this.#names.delete(stream);
      if (this.#carriers.values().some((carrier) => carrier === stream)) abandoned();
    });
    stream.begin();
  }

  /** False if no subscription matches. */
  send(callId: number, toolName: ToolName, call: MessageInitShape<typeof ToolCallSchema>): boolean {
    for (const [stream, names] of this.#names) {
      if (names.size > 0 && !names.has(keyOf(toolName))) continue;
      this.#carriers.set(callId, stream);
      stream.send(call);
      return true;
    }
    return false;
  }

  settled(callId: number): void {
    this.#carriers.delete(callId);
  }

  end(): void {
    for (const stream of this.#names.keys()) stream.end();
  }
}
