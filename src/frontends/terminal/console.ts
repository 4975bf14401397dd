import { stripVTControlCharacters } from "node:util";

/** For text that may quote a model or a server, which must not drive the terminal. */
export const inert = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, "");

/** Tells the person, apart from the output. */
export function say(text: string): void {
  process.stderr.write(`code-mode: ${inert(text)}\n`);
}
