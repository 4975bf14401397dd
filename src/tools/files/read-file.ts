import { constants, fstatSync } from "node:fs";
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { cannot, requireFile } from "../../os/file-errors.ts";
import { confirmOpenedAt } from "../../os/paths.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import type { Buffers } from "../edits/buffers.ts";
import { pathLocks } from "../edits/commit.ts";
import { decodeFile } from "../edits/encoding.ts";
import { MAX_BYTES, MAX_SIZE, openFiles } from "../limits.ts";
import { locate } from "../paths.ts";
import type { Tool } from "../tool.ts";
import { LINE_RANGE, numberLines, selectLines } from "./line-range.ts";

const Input = toolArguments({ path: SystemText.min(1), ...LINE_RANGE, line_numbers: z.boolean().optional() });
type Input = z.infer<typeof Input>;

/** Without O_NONBLOCK, opening a FIFO waits for a writer. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | constants.O_NOFOLLOW;

function tooLarge(name: string): CodeModeError {
  const message = `Cannot read ${name}: it is over the limit of ${MAX_SIZE}. Use search, or a command such as head.`;
  return new CodeModeError("limit_exceeded", message);
}

/** `path` is resolved. Errors call the file `name`. */
export function readBytes(path: string, name: string, signal: AbortSignal): Promise<Buffer> {
  return openFiles.run(async () => {
    await using file = await open(path, READ_FLAGS);
    confirmOpenedAt(file.fd, path);
    const stats = fstatSync(file.fd);
    requireFile(stats, "read", name);
    if (stats.size > MAX_BYTES) throw tooLarge(name);
    // Some files, like those in /proc, claim to be empty, so their size is known only at their end.
    const bytes = await (stats.size > 0
      ? file.readFile({ signal })
      : buffer(file.createReadStream({ end: MAX_BYTES })));
    if (bytes.length > MAX_BYTES) throw tooLarge(name);
    return bytes;
  }, signal);
}

async function decodeText(path: string, name: string, bytes: Buffer, buffers: Buffers | undefined): Promise<string> {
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
  async plan(input, { cwd, tmp, buffers, origin, seen }) {
    const path = locate({ cwd, tmp }, input.path);
    return {
      kind: "read",
      action: { kind: "read", path },
      subject: input.path,
      // The lock keeps an edit from landing between the read and its record in `seen`.
      run: (signal) =>
        pathLocks.run([path], async () => {
          const unsaved = buffers?.unsavedText(path);
          const read = (): Promise<Buffer> => readBytes(path, input.path, signal).catch(cannot("read", input.path));
          const whole = unsaved ?? (await decodeText(path, input.path, await read(), buffers));
          const text = selectLines(whole, input.path, input);
          const { line_numbers: isNumbered = false } = input;
          if (text.length === whole.length && !isNumbered) seen?.read(origin.cellId, path, whole, signal);
          else seen?.readPart(origin.cellId, path, whole, isNumbered, signal);
          return isNumbered ? numberLines(text, input.start_line) : text;
        }),
    };
  },
  format: (text) => text || "(empty file)",
};
