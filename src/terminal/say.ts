import { stripVTControlCharacters } from "node:util";

/** Tells the person, apart from the output. The text may quote a model or a server, which must not drive the terminal. */
export function say(text: string): void {
  process.stderr.write(`code-mode: ${stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, "")}\n`);
}
