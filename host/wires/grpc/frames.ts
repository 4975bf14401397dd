import type { Readable } from "node:stream";
import { STATUS } from "../../../src/protocol/host/grpc.ts";
import { HOST_LIMITS, mebibytes } from "../../../src/protocol/host/limits.ts";
import type { Budget } from "../../core/budget.ts";
import { StatusError } from "./checks.ts";

/** A gRPC message follows one byte that says whether it is compressed, and four that give its length. */
const PREFIX_BYTES = 5;

const TOO_LARGE = `The request is over the limit of ${mebibytes(HOST_LIMITS.grpcMessageBytes)}.`;
const NO_ROOM = "The host is at its limit for requests that are still arriving. Send fewer large ones at a time.";

export function frame(message: Uint8Array): Buffer {
  const framed = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  framed.writeUInt32BE(message.length, framed.writeUInt8(0));
  framed.set(message, PREFIX_BYTES);
  return framed;
}

function unframe(body: Buffer): Buffer {
  if (body[0] === 1) throw new StatusError(STATUS.unimplemented, "The host takes no compressed requests.");
  const message = body.subarray(PREFIX_BYTES);
  if (body.length >= PREFIX_BYTES && body[0] === 0 && body.readUInt32BE(1) === message.length) return message;
  throw new StatusError(STATUS.invalidArgument, "Send exactly one request message.");
}

/** Reads a request's one message, counting its bytes against `room` meanwhile. `failed` also gets what `received` throws. */
export function readRequest(
  stream: Readable,
  room: Budget,
  received: (message: Buffer) => void,
  failed: (error: unknown) => void,
): void {
  let chunks: Buffer[] | undefined = [];
  let bytes = 0;
  const release = (): void => {
    if (chunks) room.giveBack(bytes);
    chunks = undefined;
  };
  stream.on("close", release);
  stream.on("data", (chunk: Buffer) => {
    if (!chunks) return;
    const fits = bytes + chunk.length <= PREFIX_BYTES + HOST_LIMITS.grpcMessageBytes;
    if (fits && room.take(chunk.length)) {
      chunks.push(chunk);
      bytes += chunk.length;
    } else {
      release();
      failed(new StatusError(STATUS.resourceExhausted, fits ? NO_ROOM : TOO_LARGE));
    }
  });
  stream.on("end", () => {
    if (!chunks) return;
    const body = Buffer.concat(chunks, bytes);
    release();
    try {
      received(unframe(body));
    } catch (error) {
      failed(error);
    }
  });
}
