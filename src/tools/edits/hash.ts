import { createHash } from "node:crypto";
import { inPieces, PIECE } from "./pieces.ts";

/** In hex. Hashing on another thread would first copy the bytes on this one, which takes as long. */
export async function sha256(bytes: Buffer): Promise<string> {
  const hash = createHash("sha256");
  await inPieces(bytes.length, PIECE.bytes, (from, to) => hash.update(bytes.subarray(from, to)));
  return hash.digest("hex");
}
