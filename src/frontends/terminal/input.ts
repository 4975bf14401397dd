import { createReadStream, fstatSync } from "node:fs";
import { attempt, invalid, messageOf } from "../../base/errors.ts";
import { MAX_BYTES, MAX_SIZE } from "../../tools/limits.ts";

export const nameOf = (file: string): string => (file === "-" ? "stdin" : file);

/** Whether a pipe or a file was connected to stdin. */
export function isStdinRedirected(): boolean {
  const stdin = fstatSync(0);
  return stdin.isFIFO() || stdin.isFile();
}

async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (file === "-" ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_SIZE}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The text of a file, or of stdin for `-`, without its BOM. */
export async function readInput(file: string): Promise<string> {
  const bytes = await readBytes(file).catch((error: unknown) => {
    throw invalid(`Cannot read ${nameOf(file)}: ${messageOf(error)}`);
  });
  const text = attempt(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  if (text === undefined) throw invalid(`${nameOf(file)} is not UTF-8 text. Save it as UTF-8.`);
  return text;
}
