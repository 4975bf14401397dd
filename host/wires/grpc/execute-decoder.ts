import { BinaryReader } from "@bufbuild/protobuf/wire";
import { ExecuteRequestSchema } from "../../../src/protocol/host/proto/codex_pb.ts";
import type { ExecuteRequest } from "../../../src/protocol/host/proto/codex_pb.ts";
import { decodeMessage } from "./server.ts";

const TOOLS_FIELD = ExecuteRequestSchema.field.enabledTools.number;

const decode = (bytes: Uint8Array): ExecuteRequest => decodeMessage(ExecuteRequestSchema, bytes);

/** Moves past the fields that pass `test`, and gives the place where they end. */
function skipWhile(reader: BinaryReader, test: (field: number) => boolean): number {
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const [field, wireType] = reader.tag();
    if (!test(field)) return (reader.pos = start);
    reader.skip(wireType, field);
  }
  return reader.pos;
}

/** Codex sends every tool with every cell. Where their bytes are those of the last time, so is the decoded array. */
export function executeDecoder(): (bytes: Buffer) => ExecuteRequest {
  let last: { bytes: Buffer; tools: ExecuteRequest["enabledTools"] } | undefined;
  return (bytes) => {
    const reader = new BinaryReader(bytes);
    const start = skipWhile(reader, (field) => field !== TOOLS_FIELD);
    if (start === bytes.length) return decode(bytes);
    if (!last?.bytes.equals(bytes.subarray(start, start + last.bytes.length))) {
      const encoded = bytes.subarray(
        start,
        skipWhile(reader, (field) => field === TOOLS_FIELD),
      );
      last = { bytes: encoded, tools: decode(encoded).enabledTools };
    }
    const request = decode(Buffer.concat([bytes.subarray(0, start), bytes.subarray(start + last.bytes.length)]));
    if (request.enabledTools.length === 0) return Object.assign(request, { enabledTools: last.tools });
    // There are more tools than the last time, or other fields lie among them.
    last = undefined;
    return decode(bytes);
  };
}
