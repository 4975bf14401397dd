import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { CodeModeError, messageOf } from "../protocol/errors.ts";

/** The text of a file, or of stdin for `-`, without its BOM. */
export async function readInput(file: string): Promise<string> {
  const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new CodeModeError("not_found", `Cannot read ${file}: ${messageOf(error)}`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new CodeModeError("invalid_input", `${file === "-" ? "stdin" : file} is not UTF-8 text. Save it as UTF-8.`);
  }
}
