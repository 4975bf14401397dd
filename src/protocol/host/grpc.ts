// What both ends of the gRPC wire agree on beyond the schema. It imports only types from the generated code, which
// the owner loads on demand.
import type { MessageInitShape } from "@bufbuild/protobuf";
import * as z from "zod";
import { CodeModeError, type ErrorCode, invalid, parseInput } from "../../base/errors.ts";
import { Content, ImageDetail } from "../content.ts";
import type * as codex from "./proto/codex_pb.ts";
import type * as live from "./proto/live_pb.ts";
import type { StoreChunk } from "./store.ts";

export const STATUS = {
  ok: 0,
  cancelled: 1,
  invalidArgument: 3,
  notFound: 5,
  alreadyExists: 6,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  outOfRange: 11,
  unimplemented: 12,
  internal: 13,
  unauthenticated: 16,
} as const;

/** How often a long stream with nothing to say sends a heartbeat, because proxies cut one that is quiet for a minute. */
export const STREAM_BEAT_S = 15;

/** The errors that refuse one request and leave its session as it was. */
export const REFUSALS: readonly (readonly [ErrorCode, number])[] = [
  ["invalid_input", STATUS.invalidArgument],
  ["conflict", STATUS.failedPrecondition],
  ["conflict", STATUS.alreadyExists],
  ["limit_exceeded", STATUS.outOfRange],
  ["overloaded", STATUS.resourceExhausted],
];

export function toContentItem(content: Content): MessageInitShape<typeof codex.ContentItemSchema> {
  if (content.type === "text") return { item: { case: "text", value: { text: content.text } } };
  if (content.type === "audio") return { item: { case: "audio", value: { audioUrl: content.url } } };
  const detail = content.detail && ((ImageDetail.options.indexOf(content.detail) + 1) as codex.ImageDetail);
  return { item: { case: "image", value: { imageUrl: content.url, detail } } };
}

/** Throws `invalid_input` for media that is not inline. */
export function fromContentItem({ item }: codex.ContentItem): Content {
  if (item.case === undefined) throw invalid("A piece of output is of no known kind.");
  if (item.case === "text") return { type: "text", text: item.value.text };
  const media =
    item.case === "audio"
      ? { type: "audio", url: item.value.audioUrl }
      : { type: "image", url: item.value.imageUrl, detail: ImageDetail.options[(item.value.detail ?? 0) - 1] };
  return parseInput(Content, media, "output");
}

export function toStoreChunk({ writes, last }: StoreChunk): MessageInitShape<typeof live.StoreChunkSchema> {
  return {
    writes: writes.map(({ key, json, more }) => ({ keyJson: JSON.stringify(key), valueJson: json ?? undefined, more })),
    last,
  };
}

const Key = z.string();

export function fromStoreChunk(chunk: live.StoreChunk | undefined): StoreChunk {
  try {
    if (!chunk) throw new Error("There is no chunk.");
    const writes = chunk.writes.map(({ keyJson, valueJson, more }) => ({
      key: Key.parse(JSON.parse(keyJson)),
      json: valueJson ?? null,
      more: more || undefined,
    }));
    return { writes, last: chunk.last };
  } catch (cause) {
    throw new CodeModeError("invalid_input", "A store chunk is missing, or a key is not a JSON string.", { cause });
  }
}
