import { homedir } from "node:os";
import path from "node:path";

/** The folder for threads, which the editor and the terminal share. */
export function codeModeHome(): string {
  return path.resolve(process.env.CODE_MODE_HOME || path.join(homedir(), ".code-mode"));
}
