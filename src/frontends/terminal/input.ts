import { createReadStream, fstatSync } from "node:fs";
import { CodeModeError, messageOf } from "../../base/errors.ts";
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
    throw new CodeModeError("invalid_input", `Cannot read ${nameOf(file)}: ${messageOf(error)}`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new CodeModeError("invalid_input", `${nameOf(file)} is not UTF-8 text. Save it as UTF-8.`);
  }
}
