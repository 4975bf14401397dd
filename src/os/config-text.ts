import { readFileSync, statSync } from "node:fs";
import { CodeModeError, codeOf, invalid } from "../base/errors.ts";
import { cannot, requireFile } from "./file-errors.ts";

const MAX_FILE_BYTES = 1_048_576;

/** The text of a file of settings, without its byte order mark. Errors name the file and the remedy. */
export function readText(file: string): string {
  try {
    const stats = statSync(file);
    requireFile(stats, "read", file);
    if (stats.size > MAX_FILE_BYTES) throw new CodeModeError("limit_exceeded", `${file} is larger than 1 MiB.`);
    const text = new TextDecoder().decode(readFileSync(file));
    if (text.includes("\0")) throw invalid(`${file} is not UTF-8 text. Save it as UTF-8.`);
    return text;
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new CodeModeError("not_found", `${file} does not exist. Check the path.`);
    return cannot("read", file)(error);
  }
}
