import { closeSync, constants, createReadStream, fstatSync, openSync, readSync } from "node:fs";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { cannot, requireFile } from "../../os/file-errors.ts";
import { confirmOpenedAt, resolvePath } from "../../os/paths.ts";
import { inSlice } from "../../os/slices.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import type { Buffers } from "../edits/buffers.ts";
import { decodeFile } from "../edits/encoding.ts";
import { MAX_BYTES, MAX_SIZE, openFiles } from "../limits.ts";
import type { Tool } from "../tool.ts";
import { LINE_RANGE, selectLines } from "./line-range.ts";

const Input = toolArguments({
  path: SystemText.min(1),
  ...LINE_RANGE,
});
type Input = z.infer<typeof Input>;

const CHUNK = 1_048_576;

function tooLarge(name: string): CodeModeError {
  const message = `Cannot read ${name}: it is over the limit of ${MAX_SIZE}. Use search, or a command such as head.`;
  return new CodeModeError("limit_exceeded", message);
}

function openToRead(path: string): number {
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | constants.O_NOFOLLOW);
  try {
    confirmOpenedAt(fd, path);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Gives undefined for a file that is too large to read at once, or is not the size it claims, like those in /proc. */
function readSmall(path: string, name: string): Buffer | undefined {
  const fd = openToRead(path);
  try {
    const stats = fstatSync(fd);
    requireFile(stats, "read", name);
    if (stats.size > MAX_BYTES) throw tooLarge(name);
    if (stats.size > CHUNK) return undefined;
    const bytes = Buffer.allocUnsafe(stats.size + 1);
    return readSync(fd, bytes) === stats.size ? bytes.subarray(0, stats.size) : undefined;
  } finally {
    closeSync(fd);
  }
}

async function readLarge(path: string, name: string, signal: AbortSignal): Promise<Buffer> {
  const fd = openToRead(path);
  // One chunk, unless it grows meanwhile. Joining chunks would hold the event loop.
  const highWaterMark = Math.min(Math.max(fstatSync(fd).size, CHUNK), MAX_BYTES);
  const stream = createReadStream(path, { fd, highWaterMark });
  const chunks: Buffer[] = [];
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    signal.throwIfAborted();
    if (stream.bytesRead > MAX_BYTES) throw tooLarge(name);
    chunks.push(chunk);
  }
  return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
}

export async function readBytes(path: string, name: string, signal: AbortSignal): Promise<Buffer> {
  const small = await inSlice(() => {
    signal.throwIfAborted();
    return readSmall(path, name);
  }, "finishing");
  return small ?? openFiles.run(() => readLarge(path, name, signal), signal);
}

async function readText(
  path: string,
  name: string,
  buffers: Buffers | undefined,
  signal: AbortSignal,
): Promise<string> {
  const bytes = await readBytes(path, name, signal).catch(cannot("read", name));
  const file = await decodeFile(path, bytes, buffers);
  if (file) return file.text;
  const reason = bytes.includes(0)
    ? "it is binary, or text in UTF-16. Use view_image, or a command such as file, xxd or iconv."
    : "it is not valid UTF-8. Use a command such as iconv, and keep the file's encoding if you change it.";
  throw new CodeModeError("tool_failed", `Cannot read ${name}: ${reason}`);
}

export const readFile: Tool<Input, string> = {
  name: "read_file",
  description: `Gives the exact text of a file of up to ${MAX_SIZE}, unsaved changes included, or a range of its lines.`,
  input: Input,
  output: z.string(),
  async plan(input, { cwd, buffers, seen }) {
    const path = await resolvePath(cwd, input.path);
    return {
      action: { kind: "read", path },
      subject: input.path,
      async run({ origin }, signal) {
        const unsaved = buffers?.unsavedText(path);
        const whole = unsaved ?? (await readText(path, input.path, buffers, signal));
        const text = selectLines(whole, input.path, input);
        if (text.length === whole.length) seen.read(origin.cellId, path, whole, unsaved !== undefined, signal);
        return text;
      },
    };
  },
  format: (text) => text || "(empty file)",
};
