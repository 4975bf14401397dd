// The least that a client of Codex's gRPC service can do, so that a row times the host and not its client.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type ClientHttp2Session, connect } from "node:http2";
import { create, type DescMethod, fromBinary, toBinary } from "@bufbuild/protobuf";
import { frame } from "../../../host/wires/grpc/frames.ts";
import { FLOW_WINDOW_BYTES } from "../../../src/protocol/host/limits.ts";
import { CodeModeHost, ToolKind } from "../../../src/protocol/host/proto/codex_pb.ts";
import { RawJson } from "../../host/harness.ts";
import type { BenchSession, Tools } from "./sides.ts";

const { openSession, closeSession, subscribeToToolCalls, completeToolCall, execute, terminate } = CodeModeHost.method;

const encode = ({ input }: DescMethod, request: object) => toBinary(input, create(input, request));
const encodeResult = (json: string) =>
  encode(completeToolCall, { outcome: { case: "succeeded", value: { outputJson: Buffer.from(json) } } });
const largeResults = new WeakMap<RawJson, Uint8Array>();

interface CallOptions {
  /** More of the request, encoded ahead. Protobuf merges messages that follow each other. */
  encoded?: Uint8Array;
  received?: (message: any) => unknown;
}

export class BareClient {
  readonly #connection: ClientHttp2Session;
  readonly #describe: (tool: string) => string;

  constructor(url: string, describe: (tool: string) => string) {
    this.#describe = describe;
    this.#connection = connect(url, { settings: { initialWindowSize: FLOW_WINDOW_BYTES }, maxSessionMemory: 1024 });
    this.#connection.on("connect", () => this.#connection.setLocalWindowSize(FLOW_WINDOW_BYTES));
  }

  async open(tools: Tools = {}): Promise<BenchSession> {
    const opened = Promise.withResolvers<any>();
    this.#call(openSession, {}, { received: opened.resolve }).last.catch(opened.reject);
    const { sessionId } = (await opened.promise).event.value;
    const enabledTools = Object.keys(tools).map((name) => this.#define(name));
    const catalog = encode(execute, { enabledTools });
    if (enabledTools.length > 0) await this.#serve(sessionId, tools);

    const run = async (source: string) => {
      const request = { sessionId, executionId: randomUUID(), toolCallId: "call", source, yieldTimeMs: 60_000n };
      return (await this.#call(execute, request, { encoded: catalog }).last).event.value;
    };
    return {
      async texts(source) {
        const { state, contentItems } = await run(source);
        assert.deepEqual([state.case, state.value.errorText], ["completed", undefined]);
        return contentItems.map(({ item }) => item.value.text);
      },
      leaveRunning: async (source) => {
        const { cellId } = await run(source);
        return async () => {
          const { cell } = await this.#call(terminate, { sessionId, cellId }).last;
          assert.equal(cell.value.state.case, "terminated");
        };
      },
      close: () => this.#call(closeSession, { sessionId }).last,
    };
  }

  close() {
    this.#connection.destroy();
  }

  #define(name: string) {
    const schema = { type: "object", properties: { id: { type: "string" }, [`${name}_limit`]: { type: "number" } } };
    const inputSchemaJson = Buffer.from(JSON.stringify(schema));
    return { name, toolName: { name }, kind: ToolKind.FUNCTION, description: this.#describe(name), inputSchemaJson };
  }

  async #serve(sessionId: string, tools: Tools) {
    const received = async ({ invocationId, toolName, inputJson }) => {
      const result = await tools[toolName.name](inputJson && JSON.parse(String(inputJson)));
      const encoded =
        result instanceof RawJson
          ? largeResults.getOrInsertComputed(result, ({ json }) => encodeResult(json))
          : encodeResult(JSON.stringify(result));
      await this.#call(completeToolCall, { sessionId, invocationId }, { encoded }).last;
    };
    await once(this.#call(subscribeToToolCalls, { sessionId }, { received }).stream, "response");
  }

  /** `last` is the call's last message. It stays pending if this client closes first. */
  #call(method: DescMethod, request: object, { encoded, received }: CallOptions = {}) {
    const stream = this.#connection.request({
      ":method": "POST",
      ":path": `/${method.parent.typeName}/${method.name}`,
      "content-type": "application/grpc",
      te: "trailers",
    });
    const { promise: last, resolve, reject } = Promise.withResolvers<any>();
    let [unread, status, message]: [Buffer, object, unknown] = [Buffer.alloc(0), {}, undefined];
    stream.on("response", (headers) => (status = headers)).on("trailers", (trailers) => (status = trailers));
    stream.on("data", (chunk: Buffer) => {
      unread = unread.length === 0 ? chunk : Buffer.concat([unread, chunk]);
      for (let end: number; unread.length >= 5 && (end = 5 + unread.readUInt32BE(1)) <= unread.length;) {
        message = fromBinary(method.output, unread.subarray(5, end));
        unread = unread.subarray(end);
        received?.(message);
      }
    });
    const end = (error?: Error) => {
      if (status["grpc-status"] === "0") resolve(message);
      else if (!this.#connection.destroyed) reject(error ?? new Error(`${method.name}: ${JSON.stringify(status)}`));
    };
    stream.on("end", end).on("error", end);
    const head = encode(method, request);
    stream.end(frame(encoded ? Buffer.concat([head, encoded]) : head));
    return { stream, last };
  }
}
