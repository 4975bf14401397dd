import * as z from "zod";
import type { Blobs } from "./blobs.ts";
import { Hash, type JournalHeader, JournalRecord, type VersionLine } from "./records.ts";

/** A longer string is stored as a blob, so that the journal reads fast and an image in three records is saved once. */
const MAX_INLINE_LENGTH = 16_384;

const Apart = z.array(z.object({ at: z.array(z.string()), hash: Hash }));
type Apart = z.infer<typeof Apart>;

/** The blobs that a line names. */
export function hashesIn(line: string): string[] {
  return Array.from(line.matchAll(/"hash":\s*"([0-9a-f]{64})"/g), ([, hash]) => hash as string);
}

function holdsLongText(value: unknown): boolean {
  if (typeof value === "string") return value.length > MAX_INLINE_LENGTH;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsLongText);
}

/** A record, event or item of a kind that a later release has added. It is skipped, and stays in the journal. */
export interface UnknownRecord {
  unknown: { type: string };
}

export type JournalLine = JournalHeader | VersionLine | JournalRecord | UnknownRecord["unknown"];

export function encodeLine(record: JournalLine, blobs: Blobs): string {
  const line = JSON.stringify(record);
  if (line.length <= MAX_INLINE_LENGTH) return line;
  const apart: Apart = [];
  const shorten = (value: unknown, at: string[]): unknown => {
    if (!holdsLongText(value)) return value;
    if (Array.isArray(value)) return value.map((each, index) => shorten(each, [...at, String(index)]));
    if (typeof value === "object" && value !== null)
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, shorten(each, [...at, key])]));
    // UTF-8 cannot hold half a surrogate pair, and JSON can.
    if (typeof value !== "string" || !value.isWellFormed()) return value;
    apart.push({ at, hash: blobs.keepSync(Buffer.from(value)) });
    return "";
  };
  try {
    const short = shorten(record, []) as object;
    return apart.length > 0 ? JSON.stringify({ ...short, apart }) : line;
  } catch {
    // The blob could not be written, so the text stays inline. The journal reports the failing disk and retries.
    return line;
  }
}

/** What a kind can be called. Anything else in its place is damage. */
const TAG = /^[a-z][\w/]*$/;

type Decoded = JournalRecord | UnknownRecord | undefined;

/** Undefined for a line that is damaged, or that names a blob that is. Only a line with blobs needs waiting for. */
export function decodeLine(line: string, blobs: Blobs): Decoded | Promise<Decoded> {
  try {
    const value: unknown = JSON.parse(line);
    if (!Object.hasOwn(value as object, "apart")) return parseRecord(value);
    return rejoin(value as Record<string, unknown>, blobs).then(parseRecord, () => undefined);
  } catch {
    return undefined;
  }
}

function parseRecord(value: unknown): Decoded {
  const { data, error } = JournalRecord.safeParse(value);
  if (data) return data;
  return error.issues.every((issue) => isUnknownKind(issue, value))
    ? { unknown: value as { type: string } }
    : undefined;
}

/**
 * Whether the schema's complaint is only that a tag, such as `type` or `method`, names a kind that it does not have.
 */
function isUnknownKind(issue: z.core.$ZodIssue, parent: unknown): boolean {
  if (issue.code !== "invalid_union") return false;
  const value = issue.path.reduce((each, key) => (each as Record<PropertyKey, unknown>)[key], parent);
  if (issue.discriminator !== undefined) return typeof value === "string" && TAG.test(value);
  return issue.errors.some((issues) => issues.every((each) => isUnknownKind(each, value)));
}

/** Puts back the long strings that `encodeLine` kept apart. */
async function rejoin({ apart, ...record }: Record<string, unknown>, blobs: Blobs): Promise<unknown> {
  for (const { at, hash } of Apart.parse(apart)) {
    const holder = at.slice(0, -1).reduce((value, key) => value[key] as Record<string, unknown>, record);
    const field = at.at(-1) ?? "";
    if (holder[field] === "") holder[field] = (await blobs.load(hash)).toString();
  }
  return record;
}
