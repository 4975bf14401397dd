import * as z from "zod";
import { CodeModeError } from "../protocol/errors.ts";
import { SystemText, toolArguments } from "./arguments.ts";
import { cannot } from "./file-errors.ts";
import { MAX_BYTES, MAX_SIZE, openFiles } from "./limits.ts";
import { confirmUnmoved, displayPath, resolvePath } from "./paths.ts";
import { save } from "./save.ts";
import { inSlice } from "./slices.ts";
import type { Tool } from "./tool.ts";

const Input = toolArguments({
  path: SystemText.min(1).refine((path) => !path.endsWith("/"), "Must name a file, not a folder"),
  content: z.string().refine((text) => text.isWellFormed(), "Holds half a surrogate pair, which UTF-8 cannot encode"),
});
const Output = z.object({ path: z.string() });

const newestWrites = new Map<string, Promise<void>>();

/** Writes to one path take turns, so the last one wins whole. */
async function inTurn(path: string, write: () => Promise<void>): Promise<void> {
  const written = newestWrites.get(path)?.then(write, write) ?? write();
  newestWrites.set(path, written);
  try {
    await written;
  } finally {
    if (newestWrites.get(path) === written) newestWrites.delete(path);
  }
}

export const writeFile: Tool<z.infer<typeof Input>, z.infer<typeof Output>> = {
  name: "write_file",
  description: "Creates a file, with any missing folders, or replaces all of its text.",
  input: Input,
  output: Output,
  async plan({ path: name, content }, { cwd }) {
    if (Buffer.byteLength(content) > MAX_BYTES) {
      throw new CodeModeError("limit_exceeded", `Cannot write ${name}: the content is over the limit of ${MAX_SIZE}.`);
    }
    const path = await resolvePath(cwd, name);
    return {
      action: { kind: "write", path },
      subject: name,
      async run(_reporter, signal) {
        const write = async (): Promise<void> => {
          await inSlice(() => confirmUnmoved(path));
          signal.throwIfAborted();
          await save(path, content);
        };
        await inTurn(path, () => openFiles.run(write, signal)).catch(cannot("write", name));
        return { path: displayPath(cwd, path) };
      },
    };
  },
  format: ({ path }) => `Wrote ${path}`,
};
