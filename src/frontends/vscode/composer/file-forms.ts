// How much of an attached file can go into a message.

import { open, stat } from "node:fs/promises";
import { sliceWhole, utf16EncodingOf } from "../../../base/text.ts";
import { isTextInOtherEncoding } from "../../../tools/edits/encoding.ts";
import { imageTypeOf } from "../../../tools/files/images.ts";

/** About 25,000 tokens. The model reads the rest of a longer file with its tools. */
export const MAX_LENGTH = 100_000;
const END_LENGTH = MAX_LENGTH / 2;

export type FileForm = "text" | "long" | "image" | "folder" | "binary";

/** The note on an attachment, in the composer and the transcript, when the model does not get the whole file. */
export const FORM_NOTES: Partial<Record<FileForm, string>> = {
  long: "start and end",
  folder: "name only",
  binary: "name only",
};

async function readAt(path: string, position: number, length: number): Promise<Buffer> {
  await using file = await open(path);
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(length), position });
  return buffer.subarray(0, bytesRead);
}

export async function formOf(path: string): Promise<FileForm> {
  const stats = await stat(path);
  if (stats.isDirectory()) return "folder";
  // Opening a FIFO would wait for a writer.
  if (!stats.isFile()) return "binary";
  const start = await readAt(path, 0, 4096);
  if (imageTypeOf(start)) return "image";
  if (!isTextInOtherEncoding(start)) return "binary";
  return stats.size > MAX_LENGTH ? "long" : "text";
}

/** Cuts at line ends where it can, since half of a secret would not be masked. */
function joinEnds(start: string, end: string): string {
  const head = start.slice(0, start.lastIndexOf("\n") + 1) || start;
  const tail = end.slice(end.indexOf("\n") + 1) || end;
  return `${head}\n(The middle is left out. Read it with your tools.)\n\n${tail}`;
}

export function endsOfText(text: string): string {
  return joinEnds(sliceWhole(text, 0, END_LENGTH), sliceWhole(text, text.length - END_LENGTH, text.length));
}

/** Reads only the two ends, so a log of any size will do. */
export async function endsOfFile(path: string): Promise<string> {
  const { size } = await stat(path);
  const start = await readAt(path, 0, END_LENGTH);
  const end = await readAt(path, Math.max(0, size - END_LENGTH), END_LENGTH);
  const decoder = new TextDecoder(utf16EncodingOf(start));
  return joinEnds(decoder.decode(start), decoder.decode(end));
}
