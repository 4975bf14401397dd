import { hash } from "node:crypto";

/** In hex. */
export const sha256 = (content: string | Buffer): string => hash("sha256", content);

/** The SHA-256 of a value's JSON, in hex. Digests are stored, so how one is made must not change. */
export function digest(value: unknown, length?: number): string {
  return sha256(JSON.stringify(value)).slice(0, length);
}
